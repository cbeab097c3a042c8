# shellcheck shell=bash disable=SC2154,SC2034
# What the trial tries. Each case runs under each version of NFS; checks.sh explains its words.

all_cases=(files shared_pages write_modes parts trees cached_attributes cached_absence
  changing_input resume_elsewhere resume_tree competing_jobs full_export lost_client)

transports=(posix mpiio scatter)
small_steps=(--threads 1 --fragment-size 64K)
hold='call=write file=partial after=1000000 hold=/run/held'

make_tree() {
  local number
  for number in {1..12}; do make_file "tree/folder $((number % 3))/small$number" $((number * 3001)); done
  make_file tree/deep/er/large 3000017
  make_file tree/empty 0
  mkdir tree/hollow
  ln -s deep/er/large tree/link
}

case_files() {
  local io
  make_file data 5000011
  upload data
  for io in "${transports[@]}"; do
    expect 0 "4 ranks, io $io" together 4 --input data --output "$io.enc" --io "$io"
    server_has_encrypted "$io.enc" data
    together 2 decrypt --input "$io.enc" --io "$io"
    server_has "$io" data
  done
  expect 0 "2 ranks, io posix" together 2 verify --input mpiio.enc --against data
  server_lists data "${transports[@]}" "${transports[@]/%/.enc}"
}

# Even with under 64 KiB for each rank, neighbours on different clients must not write to one page. An NFS client that
# has read that page sends all of it back. With slow writes and no sync, both would hold it before either sent it.
case_shared_pages() {
  local io iv=000102030405060708090a0b0c0d0e0f slowly='call=write file=partial delay=700'
  local by_chunks=(--threads 1 --fragment-size 16K)
  make_file data 120003
  make_file tiny 3001
  upload data tiny
  openssl enc -aes-256-ctr -K "$(grep -Eo '[0-9a-f]{64}' "$share/key")" -iv $iv -in tiny -out tiny.expected
  for io in posix mpiio; do
    FAULT=$slowly together 2 --input data --output $io.enc --io $io --no-sync "${by_chunks[@]}"
    server_has_encrypted $io.enc data
    FAULT=$slowly together 2 --input tiny --output $io.raw --io $io --no-sync --format raw --iv $iv
    server_has $io.raw tiny.expected
  done

  # A resumed job reads its output as well as writing it, and so would undo its neighbour's write.
  expect 75 "--resume" at client2 "$(with_fault "$slowly after=16000 signal=15") aes_cluster --input data" \
    "${by_chunks[*]}"
  FAULT=$slowly resumes together 2 --input data --resume --json "${by_chunks[@]}"
  server_has_encrypted data.enc data
}

case_write_modes() {
  local mode
  make_file data 5000011
  upload data
  for mode in direct mapped; do
    together 2 --input data --output $mode.enc --read-mode $mode --write-mode $mode
    server_has_encrypted $mode.enc data
  done
}

# Parts of 1500K end at no page's end, and some are written by both clients.
case_parts() {
  local io
  make_file data 5000011
  upload data
  for io in "${transports[@]}"; do
    together 3 --input data --output "$io" --split 1500K --io "$io"
    server_has_encrypted "$io.parts" data
    together 2 decrypt --input "$io.parts" --output "$io" --io "$io"
    server_has "$io" data
  done
  server_lists data "${transports[@]}" "${transports[@]/%/.parts}"
}

case_trees() {
  local io
  make_tree
  upload tree
  for io in "${transports[@]}"; do
    together 2 --input tree --output "$io.enc" --io "$io"
    server_has_encrypted "$io.enc" tree
    together 2 decrypt --input "$io.enc" --io "$io"
    server_has "$io" tree
  done
  server_lists tree "${transports[@]}" "${transports[@]/%/.enc}"
}

# These mounts keep sizes, times and missing names for ten minutes, so a job cannot pass by being slow.
use_long_caching() {
  mount_export "$version" "/nfs/cached-$version" actimeo=600,nosharecache
  mounted=/nfs/cached-$version/${mounted##*/}
}

case_cached_attributes() {
  local client
  use_long_caching
  make_file data 2000003
  make_tree
  upload data tree
  for client in client1 client2; do
    at $client 'cat data tree/deep/er/large >/dev/null; ls -lR >/dev/null; test ! -e data.enc -a ! -e taken'
  done
  make_file data 3000017
  make_file tree/deep/er/large 4000037
  make_file tree/deep/new 5003
  upload data tree
  expect 0 "io posix" together 2 --input data
  server_has_encrypted data.enc data
  expect 0 "io posix" together 2 --input tree
  server_has_encrypted tree.enc tree

  at client1 'test ! -e taken'
  at client2 'cp data taken'
  expect 1 "exists" at client1 aes_cluster --input data --output taken
  server_has taken data

  # client2 has the old output in its cache when client1 replaces it.
  at client2 'cat data.enc >/dev/null'
  at client1 aes_cluster --input tree/deep/er/large --output data.enc --force
  expect 0 "io posix" together 2 decrypt --input data.enc --output back
  server_has back tree/deep/er/large
}

# A client remembers that a name was missing, as the lock file is after each job.
case_cached_absence() {
  use_long_caching
  make_file data 1000003
  upload data
  at client2 aes_cluster --input data
  expect 0 "io posix" together 2 --input data --force
  server_has_encrypted data.enc data

  at client2 'test ! -e out.parts'
  at client1 aes_cluster --input data --output out --split 300K
  expect 0 "io posix" together 2 verify --input out.parts --against data

  make_tree
  at client2 'test ! -e tree'
  upload tree
  at client2 aes_cluster --input tree
  server_has_encrypted tree.enc tree
}

case_changing_input() {
  use_long_caching
  make_file data 3000017
  upload data
  expect 4 "changed while it was being read" \
    at client1 "$(with_fault "$hold") aes_cluster --input data ${small_steps[*]}" &
  wait_until_held client1
  at client2 'printf other | dd of=data conv=notrunc status=none'
  release client1
  wait $!
  at server test ! -e data.enc
}

case_resume_elsewhere() {
  local stop='call=write file=partial after=1000000 delay=50'
  make_file data 8000009
  upload data
  expect 75 "--resume" at client1 "$(with_fault "$stop signal=15") aes_cluster --input data ${small_steps[*]}"
  expect 75 "--resume" \
    at client2 "$(with_fault "$stop signal=15") aes_cluster --input data --resume ${small_steps[*]}"
  resumes at client1 aes_cluster --input data --resume --json
  server_has_encrypted data.enc data

  expect 137 "" at client2 "$(with_fault "$stop signal=9") aes_cluster --input data --output out --split 1500K" \
    "--checkpoint-interval 0.1 ${small_steps[*]}"
  resumes together 2 --input data --output out --split 1500K --resume --json --io mpiio
  server_has_encrypted out.parts data
  server_lists data data.enc out.parts
}

case_resume_tree() {
  make_tree
  upload tree
  FAULT='call=write file=partial rank=1 after=300000 delay=100 signal=15' \
    expect 75 "--resume" together 2 --input tree "${small_steps[@]}"
  resumes at client2 aes_cluster --input tree --resume --json
  server_has_encrypted tree.enc tree
  server_lists tree tree.enc
}

case_competing_jobs() {
  make_file data 3000017
  make_file other 3000017
  upload data other
  at client2 'test ! -e out.aes_cluster-lock'
  at client1 "$(with_fault "$hold") aes_cluster --input data --output out ${small_steps[*]}" &
  wait_until_held client1
  expect 1 "another job is writing it, on client1" at client2 aes_cluster --input other --output out --force
  expect 1 "another job is writing it, on client1" at client2 aes_cluster --input data --output out --resume
  release client1
  wait $!
  server_has_encrypted out data
  server_lists data other out
}

# An NFS client takes a write into its cache, and may learn only at the sync or the close that it failed.
case_full_export() {
  local io
  make_file data 8000009
  upload data
  # shellcheck disable=SC2016
  at server 'sync; fallocate --length $(($(df --block-size 1 --output=avail . | tail -n 1) - 3000000)) ../filler'
  for io in "${transports[@]}"; do
    expect 1 "No space left on device" together 2 --input data --io "$io"
    at server test ! -e data.enc
  done
  expect 1 "No space left on device" at client2 aes_cluster --input data --no-sync
  expect 1 "No space left on device" at client2 aes_cluster --input data --split 1500K --no-sync
  at server 'test ! -e data.enc -a ! -e data.enc.parts; rm ../filler'
  together 2 --input data --resume
  server_has_encrypted data.enc data
  server_lists data data.enc
}

# client1 loses its link in the middle of a job, and comes back when client2 has finished that job.
case_lost_client() {
  make_file data 3000017
  upload data
  expect 1 "" at client1 "$(with_fault "$hold delay=50") aes_cluster --input data --checkpoint-interval 0.1" \
    "${small_steps[*]}" &
  wait_until_held client1
  ip link set client1 down
  sleep 35 # the server's lease
  if [[ $version == 3 ]]; then
    # NFS 3 has no leases, so the server keeps the lost client's flock.
    expect 1 "only if none is running, delete" at client2 aes_cluster --input data --resume
    at client2 rm data.enc.aes_cluster-lock
  fi
  resumes at client2 aes_cluster --input data --resume --json
  ip link set client1 up
  sleep 5 # for the guests to find each other again
  release client1
  wait $!
  server_has_encrypted data.enc data
  server_lists data data.enc
}
