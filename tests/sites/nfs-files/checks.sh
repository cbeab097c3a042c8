# shellcheck shell=bash disable=SC2154
# The words in which cases are written. A case's files have three names: $mounted on the clients, $exported on
# the server, and $originals, the current folder, which holds what the server should have.

enter_case() {
  mounted=/nfs/$1/$1-$2
  exported=/export/$1-$2
  originals=$share/$1-$2
  mkdir "$originals"
  cd "$originals" || return
  on server mkdir "$exported"
}

# Undoes what a case may have left if it failed.
leave_case() {
  ip link set client1 up
  on client1 rm -f /run/held
  on client2 rm -f /run/held
  on server rm -rf "/export/$1-$2" /export/filler
}

# at GUEST COMMAND...: runs a shell command in the case's folder.
at() {
  local folder=$mounted
  [[ $1 != server ]] || folder=$exported
  echo "$1\$ ${*:2}" >&2
  on "$1" "cd $folder; ${*:2}"
}

# together RANKS ARGUMENT...: runs one job, with its even ranks on client1 and its odd ranks on client2.
# The ranks get the fault in $FAULT, if there is one.
together() {
  local faulty=()
  [[ -z ${FAULT:-} ]] || faulty=(-x FAULT -x LD_PRELOAD=/run/fault_shim.so)
  echo "$1 ranks\$ aes_cluster ${*:2}" >&2
  PATH=$helpers:$PATH timeout 120 mpirun.openmpi -n "$1" --host client1:4,client2:4 --map-by node \
    --bind-to none --wdir "$mounted" --mca plm_rsh_agent on --mca plm_rsh_no_tree_spawn 1 --mca routed direct \
    --mca pml ob1 --mca btl tcp,self --mca mpi_yield_when_idle 1 --leave-session-attached "${faulty[@]}" \
    /usr/local/bin/aes_cluster "${@:2}" --no-timings
}

# The start of a guest's command that has a fault. tests/cli/harness/fault_shim.cpp lists them.
with_fault() { echo "LD_PRELOAD=/run/fault_shim.so FAULT='$1'"; }

# expect STATUS TEXT COMMAND...: the command must exit with that status, and print that text.
expect() {
  local printed status=0
  printed=$("${@:3}" 2>&1) || status=$?
  echo "$printed"
  [[ $status == "$1" && $printed == *"$2"* ]] && return
  echo "Expected exit $1 and '$2', but got exit $status."
  return 1
}

# make_file PATH BYTES
make_file() {
  mkdir -p "$(dirname "$1")"
  head -c "$2" /dev/urandom >"$1"
}

# Puts originals on the server's disk.
upload() { at server "cp -a ${*/#//share/${originals##*/}/} ."; }

# Copies a file or folder from the server's disk to "fetched", past every client's cache.
fetch() {
  rm -rf fetched decrypted
  at server "cp -a $1 /share/${originals##*/}/fetched"
}

# server_has NAME ORIGINAL
server_has() {
  fetch "$1"
  diff --recursive --brief --no-dereference fetched "$2"
}

# server_has_encrypted NAME ORIGINAL
server_has_encrypted() {
  fetch "$1"
  "$share/aes_cluster" decrypt --key-file "$share/key" --input fetched --output decrypted --backend cpu --no-sync
  diff --recursive --brief --no-dereference decrypted "$2"
}

# server_lists NAME...: the case's folder holds just these, and so no working file and no .nfsXXXX file.
server_lists() { diff <(printf '%s\n' "$@" | sort) <(at server ls -A | sort); }

# Waits until a job on that client has reached the fault hold=/run/held.
wait_until_held() { at "$1" 'timeout 300 sh -c "until test -e /run/held; do sleep 1; done"'; }

release() { at "$1" rm /run/held; }

# resumes COMMAND...: the job, which has --json, must succeed and keep some of the stopped job's work.
resumes() {
  local printed
  printed=$("$@") || return
  echo "$printed"
  [[ $printed =~ \"resumed_bytes\":\ ?[1-9] ]]
}
