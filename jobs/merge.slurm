#!/bin/bash
# Joins the shards of a sweep into OUT.h5.
#   sbatch jobs/merge.slurm OUT.h5
#SBATCH --job-name=gaussgap-merge
#SBATCH --ntasks=1
#SBATCH --time=01:00:00

# module load openmpi petsc slepc hdf5
exec mpirun "${GAUSSGAP:-gaussgap}" merge "$1"
