#!/usr/bin/env bash
# What lies on each node's own disk, such as a checkpoint, goes to shared storage or comes back. The arguments are
# the program's, and {node} in a path stands for each host's name. Name the nodes that have the data:
#
#   sbatch --nodelist='gpu[01-04]' jobs/per-node.sbatch encrypt /local/ckpt --output '/scratch/ckpt.{node}.enc'
#   sbatch --nodelist='gpu[01-04]' jobs/per-node.sbatch decrypt '/scratch/ckpt.{node}.enc' --output /local/ckpt
#
# Most sites clear local disks when a job ends. There, run this as a command of the batch script that made the data,
# and it takes every node of that job.
#
# Set AES_CLUSTER to the program's path if it is not on the PATH. Options to sbatch override those below.
#
#SBATCH --job-name=aes_cluster
#SBATCH --ntasks-per-node=1
#SBATCH --gpus-per-node=1
#SBATCH --cpus-per-task=8
#SBATCH --time=1:00:00
set -euo pipefail

# The ranks find each other by SLURM_MPI_TYPE, or else by the site's default. If there is neither, they use PMIx.
mpi_type=${SLURM_MPI_TYPE:-$(scontrol show config | awk '$1 == "MpiDefault" && $3 !~ /none|null/ { print $3 }' || true)}
mpi_type=${mpi_type:-pmix}

# One task on each node, whatever the enclosing job has. --wait ends the other tasks soon after one is killed.
# --input=0 keeps standard input off the network.
srun --mpi="$mpi_type" --wait=5 --input=0 --nodes="$SLURM_JOB_NUM_NODES" --ntasks="$SLURM_JOB_NUM_NODES" --ntasks-per-node=1 \
  ${SLURM_CPUS_PER_TASK:+--cpus-per-task="$SLURM_CPUS_PER_TASK"} "${AES_CLUSTER:-aes_cluster}" "$@" --per-node
