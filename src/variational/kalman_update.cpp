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

/// For each value of h, the size of its terms when the coordinates have the sizes `lengths`.
Vector sizes_of_terms(const Integrand& observation, Index count, const std::vector<Index>& angles,
                      const Vector& mean, const Vector& lengths) {
  constexpr double nudge = 1e-8;
  UnscentedFit nudged;
  nudged.fit({mean, nudge * lengths.asDiagonal()}, count, observation, angles);
  return nudged.mean.cwiseAbs() + nudged.slope.cwiseAbs().rowwise().sum() / nudge;
}

}  // namespace

void KalmanUpdate::select(const Vector& observed) {
  const auto is_present = [&](Index k) { return !std::isnan(observed[k]); };
  if (std::ssize(present_) == observed.size() - observed.array().isNaN().count() &&
      std::ranges::all_of(present_, is_present)) {
    return;
  }
  present_.clear();
  angles_.clear();
  for (Index k = 0; k < observed.size(); ++k) {
    if (!is_present(k)) continue;
    if (std::ranges::count(sensor_.angles, k) > 0) angles_.push_back(std::ssize(present_));
    present_.push_back(k);
  }
  if (present_.empty()) return;
  const Matrix noise = sensor_.noise(present_, present_);
  noise_factor_ = semidefinite_factor(noise);
  exact_ = (noise_factor_.diagonal().array() <= lost_share * noise.diagonal().array().sqrt()).any();
}

void KalmanUpdate::observe_part(const PointsIn& points, MatrixOut values) {
  all_values_.resize(points.rows(), sensor_.noise.rows());
  sensor_.observation(points, all_values_);
  for (Index k = 0; k < values.cols(); ++k) {
    for (Index p = 0; p < points.rows(); ++p) {
      values(p, k) = all_values_(p, present_[k]);
      if (std::isfinite(values(p, k))) continue;
      throw ComputeError("the observation is not finite at x = {}",
                         format_point(points.row(p).transpose()));
    }
  }
}

// The rows of one factor are the readings and then the state. Making it triangular conditions each
// row on those above, and subtracts no variance from another.
double KalmanUpdate::condition(FactoredGaussian& law, const Vector& observed) {
  select(observed);
  innovation_ = observed;
  if (present_.empty()) return 0;
  const Index count = std::ssize(present_);
  const Index size = law.mean.size();
  const Integrand part = [this](const PointsIn& points, const MatrixOut& values) {
    observe_part(points, values);
  };
  fit_.fit(law, count, part, angles_);
  surprise_.resize(count);
  for (Index k = 0; k < count; ++k) surprise_[k] = observed[present_[k]] - fit_.mean[k];
  for (const Index angle : angles_) surprise_[angle] = std::remainder(surprise_[angle], full_turn);
  for (Index k = 0; k < count; ++k) innovation_[present_[k]] = surprise_[k];

  // With the state's shortest columns first, the rotations keep its zeros.
  joint_.setZero(count + size, count + 2 * size);
  joint_.topRows(count) << noise_factor_, fit_.remainder, fit_.slope.rowwise().reverse();
  joint_.bottomRightCorner(size, size) = law.factor.rowwise().reverse();
  Vector lengths, terms;
  if (exact_) {
    lengths = law.mean.cwiseAbs() + law.factor.rowwise().norm();
    terms = sizes_of_terms(part, count, angles_, law.mean, lengths);
  }

  double log_likelihood = 0;
  Index used = 0;
  for (Index k = 0; k < count; ++k) {
    gather_row(joint_, k, used);
    const double deviation = joint_(k, used);
    if (const double scale = exact_ ? terms[k] : 0; deviation <= lost_share * scale) {
      if (std::abs(surprise_[k]) <= agreement * scale) continue;
      throw ComputeError(
          "observed value {} has no noise, but is {:g} away from what is already known exactly; "
          "give it some `noise`, or the state some `diffusion`",
          present_[k], surprise_[k]);
    }
    const double standard = surprise_[k] / deviation;
    surprise_ -= standard * joint_.col(used).head(count);
    law.mean += standard * joint_.col(used).tail(size);
    log_likelihood -= (standard * standard + std::log(full_turn)) / 2 + std::log(deviation);
    ++used;
  }
  // What rounding leaves of a known coordinate would seem to tell of the others.
  for (Index i = 0; exact_ && i < size; ++i) {
    auto rest = joint_.row(count + i).tail(joint_.cols() - used);
    if (rest.norm() <= lost_share * lengths[i]) rest.setZero();
  }
  for (Index i = 0; i < size; ++i) gather_row(joint_, count + i, used + i);
  law.factor = joint_.block(count, used, size, size);
  if (!law.mean.allFinite() || !law.factor.allFinite())
    throw ComputeError("the estimate overflows");
  return log_likelihood;
}

}  // namespace gaussgap
