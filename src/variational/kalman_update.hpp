#pragma once

#include "gaussian/gaussian_integral.hpp"

namespace gaussgap {

struct KalmanUpdate {
  Gaussian posterior;
  Vector innovation;      ///< the observed value less the predicted one
  double log_likelihood;  ///< of the observed value, under the prediction
};

/// Conditions `prior` on observed = h(X) + N(0, noise), with the moments of h by the 2d-point
/// unscented transform. `observation` evaluates h. Throws ComputeError where h is not finite.
KalmanUpdate kalman_update(const Gaussian& prior, const Integrand& observation, const Matrix& noise,
                           const Vector& observed);

}  // namespace gaussgap
