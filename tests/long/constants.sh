#!/usr/bin/env bash
# Attacks the proved constants of many more random formulas, drifts and mixtures than CI does.
# Usage: tests/long/constants.sh [TRIALS]; 3000 trials of each kind take a few minutes.
set -euo pipefail
cd "$(dirname "$0")/.."
GAUSSGAP_TRIALS=${1:-3000} ../build/tests/test_target --gtest_filter='Prover.*Random*:Declared.*Random*'
