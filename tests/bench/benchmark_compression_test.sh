#!/usr/bin/env bash
# Usage: benchmark_compression_test.sh SCRIPT PROGRAM, where SCRIPT is scripts/benchmark
set -euo pipefail
script=$1 program=$2
top=$(mktemp -d)
trap 'rm -rf "$top"' EXIT
folder="$top/a folder"
mkdir "$folder" "$top/tree"
seq 100000 >"$top/tree/numbers"
tar cf "$top/tree.tar" -C "$top" tree

fail() {
  echo "FAILED: $1" >&2
  cat "$top/out" >&2
  exit 1
}

# expect EXIT_CODE OPTION...
expect() {
  local code=0
  CUDA_VISIBLE_DEVICES='' "$script" --rows compress --program "$program" --directory "$folder" --size 2M --repeats 2 \
    --cores 1 --compress-tar "$top/tree.tar" --compress-disk "$folder" "${@:2}" >"$top/out" 2>&1 || code=$?
  ((code == $1)) || fail "exit code $code, not $1, from: ${*:2}"
  [[ -z $(ls -A "$folder") ]] || fail "files were left behind by: ${*:2}"
}

shows() { grep -Eq -e "$1" "$top/out" || fail "no line matches: $1"; }

figures=' +[0-9.]+ +[0-9.]+ - [0-9.]+ +[0-9.]+ +[0-9.]+ +'

# shellcheck disable=SC2016
expect 0 --cores 9999,1 --compress-slow-size 1M --compress-zstd-cores 1 --compress-trees "$top/tree,$top/none" \
  --compress-peer 'cp "$INPUT" "$OUTPUT"'
shows "^--compress, 1 core +2.0M${figures}[0-9.]+  backend cpu, compressor libzstd"
shows '^--compress, 9999 cores +skipped'
shows "^decrypt, 1 core +2.0M$figures"
shows "^peer, 1 core +2.0M${figures}1.000"
shows 'only the first 1.0M'
shows "^--backend cpu --compress, 1 core +1.0M$figures"
shows "^zstd -3 -T1 \| age, 1 core +1.0M$figures"
shows "times as fast as 'zstd -3 -T1"
shows "^cold .*, --compress, 1 core +2.0M$figures|^cold +skipped: .* is in tmpfs"
shows '^size from the GPU +skipped'
shows '/tree +[0-9.]+ times the size from tar \| zstd -3'
shows '/none +skipped'
shows 'its output is [0-9.]+% larger'

expect 0 --compress-rows decrypt,peer --compress-peer 'no-such-program'
shows "^decrypt, 1 core +2.0M$figures"
shows '^peer, 1 core +skipped: no-such-program is missing'

# Under another context the output is one that the check cannot decrypt.
expect 1 --compress-rows encrypt -- --context other
shows 'does not decrypt to'
expect 1 --compress-rows peer --compress-peer false
shows 'a timed run failed'
expect 2 --compress-tar "$top/none"
shows 'name a tar'
expect 2 --size 99T
shows 'is needed'
