#!/usr/bin/env bash
# Usage: benchmark_mount_test.sh SCRIPT PROGRAM
set -euo pipefail
if [[ ! -w /dev/fuse ]] || ! hash fio gocryptfs; then
  echo "needs /dev/fuse, and what scripts/test --with-mounts installs"
  [[ -n ${AES_CLUSTER_NO_SKIPS:-} ]] && exit 1 || exit 77
fi
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT

printed=$("$1" --program "$2" --directory "$folder" --size 4 --files 10 --entries 1001 --repeats 1)
echo "$printed"
[[ $(grep -c 'times as fast as gocryptfs' <<<"$printed") == 6 ]]
[[ $(grep -c 's until ready, at most [1-9]' <<<"$printed") == 2 ]]
[[ -z $(ls -A "$folder") ]]
