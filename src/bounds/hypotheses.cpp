#include "bounds/hypotheses.hpp"

#include <cmath>

#include "numerics/solve/newton.hpp"

namespace gaussgap {
namespace {

/// A line above -2 convex(z) at every z, and close to it at `square`. Beyond two points, a convex
/// function lies above their secant.
template <class Convex>
Line line_above_pull(const Convex& convex, double square) {
  const double step = 1e-5 * square;
  const double before = convex(square - step);
  const double at = convex(square);
  const double after = convex(square + step);
  const double slope = (after - before) / (2 * step);
  // The values' rounding is magnified by the differences, as far as one step of a curve goes.
  const double rounding = 1e-9 * (std::abs(at) + std::abs(slope) * square);
  const double margin = std::abs(after + before - 2 * at) + rounding;
  return {-2 * (at - margin - slope * square), -2 * slope};
}

}  // namespace

Hypotheses::Hypotheses(const Dynamics& dynamics, const Vector& guess, Communicator ranks)
    : dynamics_(&dynamics),
      ranks_(std::move(ranks)),
      center_(Vector::Zero(guess.size())),
      is_gradient_(dynamics.potential() != nullptr),
      beta_(dynamics.beta()) {
  // Every proof shares the noise between two processes, or counts on its size.
  const std::optional<Matrix> diffusion = dynamics.constant_diffusion();
  if (!diffusion) return;
  diffusion_trace_ = diffusion->trace();
  const Constants& constants = dynamics.constants();
  alpha_ = constants.alpha;
  profile_ = constants.profile;
  moment_profile_ = constants.moment_profile;
  if (constants.center.size() > 0) center_ = constants.center;
  if (!moment_profile_ && profile() && !dynamics.depends_on_time()) {
    derive_moment_profile(dynamics, guess);
  }
}

void Hypotheses::derive_moment_profile(const Dynamics& dynamics, const Vector& guess) {
  // <g(x), x - c> >= phi(|x - c|^2) - |g(c)| |x - c| at any c, and that is convex in the square.
  // So the search for a rest point need not succeed.
  center_ = guess;
  seek_zero([&](const Vector& x) { return drift_at(dynamics, x); },
            [&](const Vector& x) { return jacobian_at(dynamics, x); }, center_);
  const double pull = drift_at(dynamics, center_).norm();
  if (!std::isfinite(pull)) return;
  moment_profile_ = [known = *this, pull](double square) {
    return known.phi(square) - pull * std::sqrt(square);
  };
}

double Hypotheses::phi(double square) const {
  const double linear = alpha_ ? *alpha_ * square : -INFINITY;
  return profile_ ? std::fmax(profile_(square), linear) : linear;
}

double Hypotheses::contraction(double distance) const {
  return phi(distance * distance) / distance;
}

Line Hypotheses::contraction_line(double square) const {
  if (alpha_ && !(profile_ && profile_(square) > *alpha_ * square)) return {0, -2 * *alpha_};
  return line_above_pull(profile_, square);
}

const FieldEncloser* Hypotheses::encloser() const {
  if (!encloser_) encloser_ = field_encloser(*dynamics_, ranks_);
  return encloser_->get();
}

double Hypotheses::second_moment(const Moments& law) const {
  return (law.mean - center_).squaredNorm() + law.covariance.trace();
}

double Hypotheses::second_moment_rate(double second_moment) const {
  return 2 * (diffusion_trace_ - moment_profile_(second_moment));
}

Line Hypotheses::second_moment_line(double second_moment) const {
  Line line = line_above_pull(moment_profile_, second_moment);
  line.intercept += 2 * diffusion_trace_;
  return line;
}

double Hypotheses::moment_bound(double second_moment, const Vector& mean, double variance) const {
  constexpr double rounding = 1e-12;
  return (1 + rounding) *
         std::hypot(std::sqrt(second_moment) + (mean - center_).norm(), std::sqrt(variance));
}

}  // namespace gaussgap
