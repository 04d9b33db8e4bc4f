#pragma once

#include "target/dynamics.hpp"

namespace gaussgap {

struct MeanJacobian {
  Matrix projected;       ///< empty where the drift is not finite
  bool complete = false;  ///< whether it has every eigenvalue, or only the outer ones
};

/// The drift's Jacobian averaged over `points`, on at most 20 vectors of Arnoldi's method. It is
/// taken by differences over `reach`, which also see a kink. Local to a rank.
MeanJacobian mean_jacobian(const Dynamics& dynamics, const Matrix& points, double time,
                           double reach);

/// Throws ComputeError if Euler steps of this size amplify what the dynamics damp, judging by the
/// mean Jacobian at a few `points`. An unstable run can stay finite for thousands of steps, so
/// waiting for an overflow would let wrong numbers through. Local to a rank.
void require_stable_step(const Dynamics& dynamics, const Matrix& points, double time, double step,
                         double end);

}  // namespace gaussgap
