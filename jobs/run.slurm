#!/bin/bash
# One large run, divided among the ranks. Near the time limit it checkpoints and requeues itself.
#   sbatch jobs/run.slurm CASE.toml OUT.h5 [OPTION]...
#SBATCH --job-name=gaussgap-run
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=32
#SBATCH --time=12:00:00
#SBATCH --signal=B:USR1@600
#SBATCH --requeue
#SBATCH --open-mode=append

# module load openmpi petsc slepc hdf5
source "${GAUSSGAP_JOBS:-jobs}/run_or_requeue.sh" || exit
run_or_requeue mpirun "${GAUSSGAP:-gaussgap}" run "$1" -o "$2" "${@:3}"
