#!/usr/bin/env bash
# Usage: benchmark_test.sh SCRIPT PROGRAM
set -euo pipefail
script=$1 program=$2
top=$(mktemp -d)
trap 'rm -rf "$top"' EXIT
folder="$top/a folder"
mkdir "$folder"

fail() {
  echo "FAILED: $1" >&2
  cat "$top/out" >&2
  exit 1
}

# expect EXIT_CODE OPTION...
expect() {
  local code=0
  "$script" --program "$program" --directory "$folder" --size 2500K --repeats 2 --backends cpu "${@:2}" \
    >"$top/out" 2>&1 || code=$?
  ((code == $1)) || fail "exit code $code, not $1, from: ${*:2}"
  [[ -z $(ls -A "$folder") ]] || fail "files were left behind by: ${*:2}"
}

shows() { grep -Eq -e "$1" "$top/out" || fail "no line matches: $1"; }

figures=' +[0-9.]+ +[0-9.]+ - [0-9.]+ +[0-9.]+ +[0-9.]+ +[0-9.]+ +'

expect 0 -- --threads 2
shows "^openssl enc -aes-256-ctr${figures}1.00$"
for name in 'parts of 1.0M, cpu' 'one file, cpu' 'one file, --no-sync, cpu' 'verify, cpu' '1 KiB, --no-sync'; do
  shows "^$name${figures}[0-9.]+$"
done

expect 0 --rows verify
shows "^verify, cpu$figures-$"

expect 0 --rows rekey,recipients
for name in 'encrypt before rekey, cpu' 'rekey, cpu' '1 KiB, to two recipients' 'rewrap of a sparse 1 TiB'; do
  shows "^$name$figures-$"
done

expect 0 --rows cold --backends auto --cores 1
shows ', 1 cores'
shows "^cold file, auto$figures-$"
shows 'left in the page cache: at most [0-9.]+ MiB'

OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 expect 0 --rows file --ranks 2
shows "^one file, cpu$figures-$"
expect 0 --rows read,file --cores 1,"$(nproc)" --baseline "$program" --baseline-repeats 1
shows '^files +read'
shows ", $(nproc) cores"
shows "^one file, cpu, baseline$figures-$"
expect 2 --baseline "$top/none"
shows 'no program at'
expect 2 --cores 1,9999
shows 'there are only'

expect 1 --rows file -- --no-such-option
shows 'a timed run failed.*--no-such-option'

# Under another context the output is one that the check cannot decrypt.
expect 1 --rows file -- --context other
shows 'does not decrypt to the input'

expect 2 --rows file,nonsense
shows "'file,nonsense' is not a list"
expect 2 --size 0
shows "'0' is not a size"
expect 2 --size 99999T
shows 'is needed'
