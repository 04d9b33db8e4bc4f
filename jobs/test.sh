#!/usr/bin/env bash
# From a fresh Debian 12 to passing tests: installs, builds, and runs the unit and end-to-end tests.
set -euo pipefail
cd "$(dirname "$0")/.."

jobs/dependencies.sh run test
cmake -S . -B build -DGAUSSGAP_TESTS=ON
cmake --build build --parallel "$(nproc)"
ctest --test-dir build --output-on-failure --parallel "$(nproc)"
PYTHONPATH=postprocess /usr/bin/python3 -m pytest -q -n "$(nproc)" tests
