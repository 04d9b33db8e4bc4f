#include "variational/kalman_update.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "base/errors.hpp"
#include "numerics/algebra/triangular_factor.hpp"

namespace gaussgap {
namespace {

constexpr double full_turn = 2 * std::numbers::pi;
/// A deviation below this share of the numbers that made it is their rounding.
constexpr double lost_share = 256 * std::numeric_limits<double>::epsilon();
/// How closely an exact reading must agree with a value that is already known, as a share of it.
/// It allows for the prediction's tolerance and for data that were saved with six digits.
constexpr double agreement = 1e-5;

/// The part of a sensor that gave a value.
Sensor working_part(const Sensor& sensor, const std::vector<Index>& present) {
  const auto observation = [&](const PointsIn& points, MatrixOut values) {
    Matrix all(points.rows(), sensor.noise.rows());
    sensor.observation(points, all);
    values = all(Eigen::all, present);
    for (Index p = 0; p < points.rows(); ++p) {
      if (values.row(p).allFinite()) continue;
      throw ComputeError("the observation is not finite at x = {}",
                         format_point(points.row(p).transpose()));
    }
  };
  Sensor part{observation, sensor.noise(present, present), {}};
  for (Index k = 0; k < std::ssize(present); ++k) {
    if (std::ranges::count(sensor.angles, present[k]) > 0) part.angles.push_back(k);
  }
  return part;
}

/// For each value of h, the size of its terms when the coordinates have the sizes `lengths`.
Vector sizes_of_terms(const Sensor& sensor, const Vector& mean, const Vector& lengths) {
  constexpr double nudge = 1e-8;
  const UnscentedFit fit = unscented_fit({mean, nudge * lengths.asDiagonal()}, sensor.noise.rows(),
                                         sensor.observation, sensor.angles);
  return fit.mean.cwiseAbs() + fit.slope.cwiseAbs().rowwise().sum() / nudge;
}

}  // namespace

// The rows of one factor are the readings and then the state. Making it triangular conditions each
// row on those above, and subtracts no variance from another.
KalmanUpdate kalman_update(const FactoredGaussian& prior, const Sensor& sensor,
                           const Vector& observed) {
  std::vector<Index> present;
  for (Index k = 0; k < observed.size(); ++k) {
    if (!std::isnan(observed[k])) present.push_back(k);
  }
  KalmanUpdate result{prior, observed, 0};
  if (present.empty()) return result;
  const Sensor part = working_part(sensor, present);
  const Index count = std::ssize(present);
  const Index size = prior.mean.size();
  const UnscentedFit fit = unscented_fit(prior, count, part.observation, part.angles);
  Vector surprise = observed(present) - fit.mean;
  for (const Index angle : part.angles)
    surprise[angle] = std::remainder(surprise[angle], full_turn);
  result.innovation(present) = surprise;

  const Matrix noise = semidefinite_factor(part.noise);
  Matrix joint(count + size, count + 2 * size);
  joint << noise, fit.remainder, fit.slope, Matrix::Zero(size, count + size), prior.factor;
  const bool exact =
      (noise.diagonal().array() <= lost_share * part.noise.diagonal().array().sqrt()).any();
  const Vector lengths = prior.mean.cwiseAbs() + prior.factor.rowwise().norm();
  const Vector terms = exact ? sizes_of_terms(part, prior.mean, lengths) : Vector::Zero(count);

  Index used = 0;
  for (Index k = 0; k < count; ++k) {
    gather_row(joint, k, used);
    const double deviation = joint(k, used);
    if (deviation <= lost_share * terms[k]) {
      if (std::abs(surprise[k]) <= agreement * terms[k]) continue;
      throw ComputeError(
          "observed value {} has no noise, but is {:g} away from what is already known exactly; "
          "give it some `noise`, or the state some `diffusion`",
          present[k], surprise[k]);
    }
    const double standard = surprise[k] / deviation;
    surprise -= standard * joint.col(used).head(count);
    result.posterior.mean += standard * joint.col(used).tail(size);
    result.log_likelihood -= (standard * standard + std::log(full_turn)) / 2 + std::log(deviation);
    ++used;
  }
  Matrix rest = joint.bottomRightCorner(size, joint.cols() - used);
  // What rounding leaves of a known coordinate would seem to tell of the others.
  for (Index i = 0; exact && i < size; ++i) {
    if (rest.row(i).norm() <= lost_share * lengths[i]) rest.row(i).setZero();
  }
  result.posterior.factor = lower_triangular(rest);
  if (!result.posterior.mean.allFinite() || !result.posterior.factor.allFinite()) {
    throw ComputeError("the estimate overflows");
  }
  return result;
}

}  // namespace gaussgap
