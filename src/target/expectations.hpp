#pragma once

#include "numerics/algebra/linear_algebra.hpp"

namespace gaussgap {

/// The best affine fit g(x) = mean + slope (x - m) + r(x) to a field g (grad V, or minus the
/// drift) under a Gaussian N(m, Sigma).
struct Expectations {
  Vector mean;   ///< a = E g
  Matrix slope;  ///< H = Cov(g, x) inv(Sigma), which is E hess V for a gradient
  /// E r_i^2, or an upper bound on it, along each of the Gaussian's principal axes; b^2 is their
  /// sum. Empty unless it was asked for.
  Vector residual_squares;
  /// Covers sqrt(|a - mean|^2 + tr((H - slope) Sigma (H - slope)')), with a and H exact.
  double fit_error = 0;
  /// Covers the Euclidean norm of the errors in the roots of residual_squares.
  double residual_error = 0;
  /// Whether the errors are standard errors of a sample, which no proved bound may use.
  bool statistical = false;
  /// False if a limit on work left the errors above the tolerance asked for.
  bool converged = true;
};

struct ExpectationRequest {
  double tolerance = 1e-8;  ///< relative to the root mean square of g
  bool residual = true;
  Index samples = 0;  ///< the least number of points, where the expectations must be sampled
};

}  // namespace gaussgap
