#!/bin/bash
# A sweep in one MPI job. It requeues itself near the time limit, and resumes after pre-emption.
#   sbatch jobs/sweep.slurm CASE.toml OUT.h5 [OPTION]...
#SBATCH --job-name=gaussgap-sweep
#SBATCH --ntasks=256
#SBATCH --time=04:00:00
#SBATCH --signal=B:USR1@180
#SBATCH --requeue
#SBATCH --open-mode=append

# module load openmpi petsc slepc hdf5
source "${GAUSSGAP_JOBS:-jobs}/run_or_requeue.sh" || exit
run_or_requeue mpirun "${GAUSSGAP:-gaussgap}" run "$1" -o "$2" "${@:3}"
