#!/usr/bin/env bash
# Many nodes, with one rank for each GPU. The arguments are the program's:
#
#   sbatch jobs/many-nodes.sbatch encrypt "/scratch/run 7.bin"
#   sbatch --nodes=16 --ntasks-per-node=4 --gpus-per-node=4 jobs/many-nodes.sbatch encrypt big.bin --split 4G
#
# Set AES_CLUSTER to the program's path if it is not on the PATH. Options to sbatch override those below.
#
#SBATCH --job-name=aes_cluster
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=1
#SBATCH --gpus-per-node=1
#SBATCH --cpus-per-task=8
#SBATCH --time=1:00:00
set -euo pipefail

# The ranks find each other by SLURM_MPI_TYPE, or else by the site's default. If there is neither, they use PMIx.
mpi_type=${SLURM_MPI_TYPE:-$(scontrol show config | awk '$1 == "MpiDefault" && $3 !~ /none|null/ { print $3 }' || true)}
mpi_type=${mpi_type:-pmix}

# --wait ends the other tasks soon after one is killed. --input=0 keeps standard input off the network.
srun --mpi="$mpi_type" --wait=5 --input=0 --cpus-per-task="$SLURM_CPUS_PER_TASK" "${AES_CLUSTER:-aes_cluster}" "$@"
