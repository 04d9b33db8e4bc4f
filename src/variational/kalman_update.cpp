#include "variational/kalman_update.hpp"

#include "gaussian/quadrature_rules.hpp"
#include "variational/vector_field.hpp"

namespace gaussgap {

KalmanUpdate kalman_update(const Gaussian& prior, const Integrand& observation, const Matrix& noise,
                           const Vector& observed) {
  const QuadratureRule rule = cubature_rule(prior.dimension());
  const double weight = rule.weights[0];
  const Matrix factor = smooth_factor(prior);
  const Matrix points = place_nodes(rule.nodes, prior.mean(), factor);
  Matrix values(points.rows(), observed.size());
  observation(points, values);
  for (Index p = 0; p < points.rows(); ++p) {
    if (values.row(p).allFinite()) continue;
    throw ComputeError("the observation is not finite at x = {}",
                       format_point(points.row(p).transpose()));
  }

  // h = predicted + slope z + a remainder, which acts as more noise.
  const Vector predicted = weight * values.colwise().sum().transpose();
  values.rowwise() -= predicted.transpose();
  const Matrix slope = weight * values.transpose() * rule.nodes;
  values -= rule.nodes * slope.transpose();
  const Matrix all_noise = noise + weight * values.transpose() * values;
  const Gaussian forecast(predicted, all_noise + slope * slope.transpose());

  // Joseph's form adds two positive terms where the textbook's subtracts, and so stays positive
  // definite after a precise observation.
  const Matrix gain = factor * solve(forecast.covariance(), slope).transpose();
  const Matrix kept = factor - gain * slope;
  const Vector innovation = observed - predicted;
  return {Gaussian(prior.mean() + gain * innovation,
                   kept * kept.transpose() + gain * all_noise * gain.transpose()),
          innovation, forecast.log_density(observed.transpose())[0]};
}

}  // namespace gaussgap
