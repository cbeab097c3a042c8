#!/usr/bin/env bash
# Weak scaling: the input grows with the nodes. The time should stay level.
# Submit it from the checkout. The arguments are those of `aes-cluster-study run`:
#
#   sbatch jobs/weak-scaling.sbatch --scratch "/scratch/$USER"
#
# It leaves logs, tables and plots in weak-scaling/. After the time limit, submit it again to continue.
# Set AES_CLUSTER to the program's path if it is not on the PATH, and AES_CLUSTER_STUDY_CONFIG to use other
# sizes or node counts. Options to sbatch override those below.
#
#SBATCH --job-name=aes_cluster-weak
#SBATCH --nodes=8
#SBATCH --ntasks-per-node=1
#SBATCH --gpus-per-node=1
#SBATCH --cpus-per-task=8
#SBATCH --time=2:00:00
set -euo pipefail

exec aes-cluster-study run "${AES_CLUSTER_STUDY_CONFIG:-configs/studies/weak-scaling.yaml}" \
  --launcher srun --launcher-options="--cpus-per-task=$SLURM_CPUS_PER_TASK" "$@"
