#!/usr/bin/env bash
# Usage: benchmark_archives_test.sh SCRIPT PROGRAM
set -euo pipefail
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT

printed=$("$1" --program "$2" --directory "$folder" --size 0 --folders 1 --repeats 1)
echo "$printed"
for words in 'as fast as tar c | age' 'as fast as age -d | tar x' 'as long as find' 'pack of 10000 files' 'MiB in a rank'; do
  [[ $printed == *"$words"* ]]
done
[[ -z $(ls -A "$folder") ]]
