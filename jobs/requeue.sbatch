#!/usr/bin/env bash
# A job longer than the time limit: it stops two minutes before the limit, requeues itself and resumes.
# The arguments are the program's:
#
#   sbatch --time=4:00:00 jobs/requeue.sbatch encrypt "/scratch/run 7.bin"
#
# Set AES_CLUSTER to the program's path if it is not on the PATH. Options to sbatch override those below.
# AES_CLUSTER_MAX_RESTARTS (default 20) ends a job whose turns are too short to make headway.
#
#SBATCH --job-name=aes_cluster
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=1
#SBATCH --gpus-per-node=1
#SBATCH --cpus-per-task=8
#SBATCH --time=1:00:00
#SBATCH --signal=USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail
stopped=75

# The ranks find each other by SLURM_MPI_TYPE, or else by the site's default. If there is neither, they use PMIx.
mpi_type=${SLURM_MPI_TYPE:-$(scontrol show config | awk '$1 == "MpiDefault" && $3 !~ /none|null/ { print $3 }' || true)}
mpi_type=${mpi_type:-pmix}

# With nothing to resume, --resume starts afresh.
status=0
# --wait ends the other tasks soon after one is killed. --input=0 keeps standard input off the network.
srun --mpi="$mpi_type" --wait=5 --input=0 --cpus-per-task="$SLURM_CPUS_PER_TASK" "${AES_CLUSTER:-aes_cluster}" "$@" --resume ||
  status=$?

# USR1 goes to the tasks alone. scancel sends TERM to this shell too, so a cancelled job never gets here.
if ((status == stopped)); then
  if ((${SLURM_RESTART_COUNT:-0} < ${AES_CLUSTER_MAX_RESTARTS:-20})); then
    scontrol requeue "$SLURM_JOB_ID"
  else
    echo "Not requeued after ${SLURM_RESTART_COUNT:-0} restarts. Submit it again with a longer --time." >&2
  fi
fi
exit "$status"
