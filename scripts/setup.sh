# shellcheck shell=bash disable=SC2034
# Set-up shared by the scripts that source it: packages, the build and Open MPI's environment.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$(realpath -m "${AES_CLUSTER_BUILD:-$root/build}")

# PACKAGE, or PACKAGE:COMMAND where that command will do, wherever it came from.
build_packages=(g++:g++ cmake:cmake ninja-build:ninja libopenmpi-dev openmpi-bin:mpirun libhdf5-dev libssl-dev
  libcli11-dev libfmt-dev libyaml-cpp-dev nlohmann-json3-dev libarchive-dev libzstd-dev libfuse3-dev libgtest-dev
  libgmock-dev)

# The suites that kill, mount, wait for time-outs or use gigabytes, as a pattern for CTest.
slow_suites='^(KillsAtEachCall|EnvelopeKills|UpdateKills|RandomKills|KilledRank|SilentRank|NodeLocal|OtherHosts|FileSystems'
slow_suites+='|DelayedUploads|Large|LargeOnDisk|MemoryCap)\.'

# For the builds that only check the code. Each target is compiled as one file, so its headers are read only once.
with_clang=(-DAES_CLUSTER_CUDA=OFF -DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++ -DCMAKE_BUILD_TYPE=None
  -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=0 -DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON)

say() { printf '\n== %s\n' "$*" >&2; }

is_installed() {
  [[ $1 == *:* ]] && command -v "${1#*:}" >/dev/null && return
  [[ $(dpkg-query -W -f '${db:Status-Status}\n' "${1%%:*}" 2>/dev/null) =~ (^|$'\n')installed ]]
}

install_packages() {
  local package missing=()
  if ! command -v apt-get >/dev/null; then
    echo "No apt here. If the build fails, install your system's equivalents of: ${*%%:*}" >&2
    return
  fi
  for package; do is_installed "$package" || missing+=("${package%%:*}"); done
  ((${#missing[@]})) || return 0
  if ((EUID != 0)); then
    printf 'Some packages are missing. Install them, then run this again:\n\n' >&2
    echo "  sudo apt-get update && sudo apt-get install --no-install-recommends ${missing[*]}" >&2
    return 1
  fi
  say "Installing ${missing[*]}"
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${missing[@]}"
}

# install_in_venv WHAT LIST PIP_ARGUMENT...: installs in $build/venv, and again whenever the file LIST changes.
install_in_venv() {
  local venv=$build/venv
  local installed=$venv/installed-${2##*/}
  cmp -s "$2" "$installed" && return
  say "Installing $1 in $venv"
  [[ -x $venv/bin/pip ]] || python3 -m venv "$venv"
  "$venv/bin/pip" install --quiet --disable-pip-version-check --no-compile "${@:3}"
  cp "$2" "$installed"
}

# This also brings the linters and the type checker.
install_study_tool() { install_in_venv aes-cluster-study "$root/tools/pyproject.toml" --editable "$root/tools[dev]"; }

install_package_needs() {
  local list=$root/python/requirements-test.txt
  install_in_venv "what the Python package needs" "$list" --requirement "$list"
}

install_torch() {
  local list=$root/python/requirements-torch.txt
  install_in_venv "PyTorch and transformers" "$list" --requirement "$list"
}

# test_package PYTHON [PYTEST OPTION...]
test_package() {
  say "Testing the Python package"
  AES_CLUSTER=$build/bin/aes_cluster PYTHONPATH=$build/python${PYTHONPATH:+:$PYTHONPATH} PYTHONDONTWRITEBYTECODE=1 \
    "$1" -m pytest --quiet -p no:cacheprovider "${@:2}" "$root/python"
}

# configure FOLDER [CMAKE OPTION...]
configure() {
  local generator=(-G Ninja)
  [[ -f $1/CMakeCache.txt ]] && generator=()
  cmake -S "$root" -B "$1" "${generator[@]}" --log-level=WARNING "${@:2}"
}

# compile FOLDER [TARGET]
compile() { cmake --build "$1" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" --target "${2:-all}"; }

# NVIDIA's packages leave nvcc off the PATH.
if ! command -v nvcc >/dev/null && [[ -x /usr/local/cuda/bin/nvcc ]]; then PATH+=:/usr/local/cuda/bin; fi

export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
# mpirun looks for ssh even when every rank is local, and a minimal system has none.
command -v ssh >/dev/null || export OMPI_MCA_plm_rsh_agent=false
