#pragma once

#include "target/dynamics.hpp"

namespace gaussgap {

/// Throws ComputeError if Euler steps of this size amplify what the dynamics damp, judging by the
/// mean Jacobian at a few `points`. An unstable run can stay finite for thousands of steps, so
/// waiting for an overflow would let wrong numbers through. Local to a rank.
void require_stable_step(const Dynamics& dynamics, const Matrix& points, double time, double step,
                         double end);

}  // namespace gaussgap
