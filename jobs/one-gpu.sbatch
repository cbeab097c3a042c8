#!/usr/bin/env bash
# One GPU on one node. The arguments are the program's:
#
#   sbatch jobs/one-gpu.sbatch encrypt "/scratch/run 7.bin"
#   sbatch jobs/one-gpu.sbatch decrypt "/scratch/run 7.bin.enc" --output /scratch/back.bin
#
# Set AES_CLUSTER to the program's path if it is not on the PATH. Options to sbatch override those below.
#
#SBATCH --job-name=aes_cluster
#SBATCH --nodes=1
#SBATCH --ntasks=1
#SBATCH --gpus-per-node=1
#SBATCH --cpus-per-task=8
#SBATCH --time=1:00:00
set -euo pipefail

# Reading and writing need the cores, and srun does not inherit their number in every version of Slurm.
# A single task never starts MPI, so this works with any MPI type.
srun --cpus-per-task="$SLURM_CPUS_PER_TASK" "${AES_CLUSTER:-aes_cluster}" "$@"
