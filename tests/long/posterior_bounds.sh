#!/bin/sh
# The posterior's bounds against brute force on many random problems, in one and two dimensions.
# Usage: tests/long/posterior_bounds.sh [PROBLEMS]
cd "$(dirname "$0")/.." || exit 1
GAUSSGAP_TRIALS="${1:-2000}" exec ../build/tests/test_bounds \
  --gtest_filter=Certificate.HoldsTheTruthOnRandomProblems
