# shellcheck shell=bash disable=SC2034
# What the trials of other MPIs share. Each sources this file with its own arguments, installs its MPI in $mpi,
# and then calls build_with_mpi and run_mpi_tests. The system's own MPI is left as it is.

# shellcheck source=tests/sites/trial.sh
source "$(dirname "${BASH_SOURCE[0]}")/trial.sh"
ctest_options=("${@:2}")
mpi=$build/mpi

install_packages "${build_packages[@]}" openssl:openssl python3-venv bsdutils:script util-linux-extra:fincore \
  age:age zstd:zstd slurmctld slurmd slurm-client slurm-wlm-basic-plugins munge iproute2
# Otherwise the tests under Slurm would skip, and the trial would pass without them.
"$root/tests/cluster/test-cluster" check

# The system's compiler builds everything, against the headers and the library in $mpi.
build_with_mpi() {
  say "Building in $build"
  configure "$build" -DAES_CLUSTER_WERROR=ON -DAES_CLUSTER_CUDA=OFF -DAES_CLUSTER_TEST_SUITES='cli;cluster' \
    -DMPI_CXX_COMPILER="$mpi/bin/mpicxx"
  compile "$build" cluster_tests
}

# The command-line and Slurm tests that start several ranks, as a pattern for CTest.
on_several_ranks='/(posix|mpiio|scatter)_[23]$|Ranks|^(Launches|Launchers|LauncherInput|LeavingRank|SilentRank'
on_several_ranks+='|NodeLocal|SeamChunk|TimingFiles|Json|Pipes|RoundTrip|Slurm|KilledRank|CutLink|Requeue)\.'
on_several_ranks+='|^Hints.About(LimitsAndFaults|StoppedJobs)|^InPlace.MpiIo|^Slips.AFileForEachRank|^Keys.MayComeThrough'

# These expect the program to speak PMIx, or to ask for that type. The Launchers tests hold for any type.
need_pmix='^Slurm.(WithoutPmix|JobManyNodes)|^Launches.SrunInsideOpenMpi'
# These expect mpirun to pass on standard input but no other descriptor, or to return the code of a rank that stops
# at once. Hydra, the launcher of MPICH and Intel MPI, does otherwise.
need_open_mpis_mpirun='^LauncherInput.(AProcessSub|ADescriptorIsNever|OtherFaults)|^Hints.AboutLimitsAndFaults'
need_open_mpis_mpirun+='|^LeavingRank.IsNotReportedWhenASignalStopsAPipe'
# These expect the ranks to have time to report a dead or silent one. On a busy machine, Hydra kills them first.
need_open_mpis_mpirun+='|^(Faults|Json).AKilledRank|^Json.ASilentRank|^SilentRank|^Hints.AboutStoppedJobs'

# run_mpi_tests [PATTERN...]: runs those tests under this MPI's mpirun, but for any that a pattern matches.
run_mpi_tests() {
  local left_out
  left_out=$(IFS='|' && echo "^Gpu${*:+|$*}")
  PATH=$mpi/bin:$PATH
  say "Testing with $("$build/bin/aes_cluster" info | tail -n 1)"
  # Killed ranks leave files in /dev/shm, so the tests get one that goes when they end.
  TEST_CLUSTER_OWN_SHM=1 unshare --mount sh -c 'mount -t tmpfs memory /dev/shm && exec "$@"' - \
    ctest --test-dir "$build" --output-on-failure --no-tests=error --parallel "$(($(nproc) > 6 ? 8 : $(nproc) + 1))" \
    --tests-regex "$on_several_ranks" --exclude-regex "$left_out" "${ctest_options[@]}"
}
