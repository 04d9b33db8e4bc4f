#pragma once

#include "variational/unscented.hpp"

namespace gaussgap {

/// y = h(X) + N(0, noise).
struct Sensor {
  Integrand observation;      ///< evaluates h
  Matrix noise;               ///< may be singular
  std::vector<Index> angles;  ///< the values that wrap at 2 pi
};

/// Kalman's update for one sensor, with the moments of h by the 2d-point unscented transform. It
/// keeps its workspaces, since in few dimensions they cost more than the arithmetic.
class KalmanUpdate {
 public:
  explicit KalmanUpdate(Sensor sensor) : sensor_(std::move(sensor)) {}

  /// Conditions `law` on those values of `observed` that are not NaN, and leaves it with a lower
  /// triangular factor if it had one. Returns the log likelihood of the values that the law left
  /// uncertain. Throws ComputeError where h is not finite, and if an exact reading contradicts what
  /// is known exactly.
  double condition(FactoredGaussian& law, const Vector& observed);
  /// The last observed value less the predicted one; NaN if it was missing.
  const Vector& innovation() const { return innovation_; }

 private:
  /// Keeps the part of the sensor that gave a value.
  void select(const Vector& observed);
  void observe_part(const PointsIn& points, MatrixOut values);

  Sensor sensor_;
  std::vector<Index> present_, angles_;
  Matrix noise_factor_;
  bool exact_ = false;  ///< whether some combination of the values has no noise
  UnscentedFit fit_;
  Vector innovation_, surprise_;
  Matrix all_values_, joint_;
};

}  // namespace gaussgap
