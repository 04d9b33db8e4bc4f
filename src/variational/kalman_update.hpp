#pragma once

#include "variational/unscented.hpp"

namespace gaussgap {

/// y = h(X) + N(0, noise).
struct Sensor {
  Integrand observation;      ///< evaluates h
  Matrix noise;               ///< may be singular
  std::vector<Index> angles;  ///< the values that wrap at 2 pi
};

struct KalmanUpdate {
  FactoredGaussian posterior;  ///< with a lower triangular factor
  Vector innovation;           ///< the observed value less the predicted one; NaN if it is missing
  double log_likelihood;       ///< of the observed values that the prediction left uncertain
};

/// Conditions `prior` on those values of `observed` that are not NaN, with the moments of h by the
/// 2d-point unscented transform. Throws ComputeError where h is not finite, and if an exact reading
/// contradicts what is known exactly.
KalmanUpdate kalman_update(const FactoredGaussian& prior, const Sensor& sensor,
                           const Vector& observed);

}  // namespace gaussgap
