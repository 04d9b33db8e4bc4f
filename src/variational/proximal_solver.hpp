#pragma once

#include <functional>
#include <optional>

#include "numerics/algebra/linear_algebra.hpp"

namespace gaussgap {

/// What a proximal problem tells of one point.
struct ProximalModel {
  Vector gradient;
  /// Applies a positive definite stand-in for the inverse Hessian.
  std::function<Vector(const Vector&)> precondition;
  /// The root of gradient' inv(Hessian) gradient that errors in the gradient could explain.
  double noise = 0;
};

/// Nothing at a point that is outside the domain.
using ProximalProblem = std::function<std::optional<ProximalModel>(const Vector&)>;

struct ProximalOptions {
  /// Of the root of gradient' inv(Hessian) gradient, relative to its first value or to `scale`,
  /// whichever is less.
  double tolerance = 1e-8;
  double scale = 1;
  int memory = 0;  ///< earlier steps that correct the stand-in, as in L-BFGS
};

/// The minimum reached by descending from `start`, using slopes alone. Throws ComputeError if there
/// is none. As collective as the problem.
Vector solve_proximal(const ProximalProblem& problem, Vector start, const ProximalOptions& options);

/// The sizes of the eigenvalues, raised to at least `least`.
Vector safely_positive(const Vector& eigenvalues, double least);

}  // namespace gaussgap
