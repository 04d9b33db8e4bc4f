#!/bin/bash
# One shard of a sweep, as a task of a job array. submit_array.sh submits it with its merge.
#SBATCH --job-name=gaussgap-shard
#SBATCH --ntasks=1
#SBATCH --time=04:00:00
#SBATCH --signal=B:USR1@180
#SBATCH --requeue
#SBATCH --open-mode=append

# module load openmpi petsc slepc hdf5
source "${GAUSSGAP_JOBS:-jobs}/run_or_requeue.sh" || exit
run_or_requeue mpirun "${GAUSSGAP:-gaussgap}" run "$2" -o "$3" --shard "$SLURM_ARRAY_TASK_ID/$1" "${@:4}"
