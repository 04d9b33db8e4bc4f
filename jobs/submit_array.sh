#!/usr/bin/env bash
# Submits a sweep as a job array, and a merge that waits for it. Submit it again to resume.
#   jobs/submit_array.sh SHARDS CASE.toml OUT.h5 [OPTION]...
set -euo pipefail
GAUSSGAP_JOBS=$(cd "$(dirname "$0")" && pwd)
export GAUSSGAP_JOBS

array=$(sbatch --parsable --array="0-$(($1 - 1))" "$GAUSSGAP_JOBS/array.slurm" "$@")
# afterany: a failed member must not hold the others back.
sbatch --dependency="afterany:${array%%;*}" "$GAUSSGAP_JOBS/merge.slurm" "$3"
