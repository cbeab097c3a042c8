# shellcheck shell=bash
# What the trials of other sites' tools share. Each sources this file with its own arguments, the first of which is
# the work folder. The trial then keeps everything in $build, and leaves the system's own tools as they are.

if (($# < 1)); then
  echo "usage: $0 WORK_FOLDER" >&2
  exit 2
fi
AES_CLUSTER_BUILD=$1/build-$(basename "$0")
# shellcheck source=scripts/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../scripts/setup.sh"

# install_from_conda_forge FOLDER [OPTION...] PACKAGE=VERSION...
install_from_conda_forge() {
  local verb=create
  [[ ! -d $1/conda-meta ]] || verb=install
  if ! command -v micromamba >/dev/null; then
    echo "This trial needs micromamba, to install packages from conda-forge." >&2
    return 1
  fi
  say "Installing ${*:2}"
  micromamba "$verb" --quiet --yes --override-channels --channel conda-forge --prefix "$@"
}

# check_program COMMAND...: the program that these words start must agree with OpenSSL, and read its own output.
check_program() (
  folder=$(mktemp -d)
  trap 'rm -rf "$folder"' EXIT
  cd "$folder" || exit
  key=$(openssl rand -hex 32) iv=$(openssl rand -hex 16)
  (umask 077 && echo "$key" >key)
  openssl rand -out data 5000001
  "$@" --input data --output raw --format raw --iv "$iv" --key-file key --quiet
  openssl enc -aes-256-ctr -K "$key" -iv "$iv" -in data | cmp - raw
  "$@" --input data --key-file key --quiet
  "$@" decrypt --input data.enc --output back --key-file key --quiet
  cmp data back
)
