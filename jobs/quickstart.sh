#!/usr/bin/env bash
# From a fresh Debian 12 to a first result: installs, builds, runs inputs/quickstart.toml on two
# ranks, and plots W2 under its bound.
set -euo pipefail
cd "$(dirname "$0")/.."

jobs/dependencies.sh run
cmake -S . -B build
cmake --build build --target gaussgap --parallel "$(nproc)"

mkdir -p results
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
mpirun --oversubscribe -n 2 build/gaussgap run inputs/quickstart.toml -o results/quickstart.h5 --force
# Debian's packages belong to the system's Python, which may not be the first on the PATH.
PYTHONPATH=postprocess /usr/bin/python3 -m gaussgap plot results/quickstart.h5 -o results/quickstart.png
echo "Wrote results/quickstart.h5 and results/quickstart.png"
