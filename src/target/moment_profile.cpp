#include "target/moment_profile.hpp"

#include <cmath>

#include "numerics/solve/newton.hpp"

namespace gaussgap {

std::optional<MomentProfile> MomentProfile::of(const Dynamics& dynamics, const Vector& guess) {
  const Constants& constants = dynamics.constants();
  if (constants.moment_profile) return MomentProfile{constants.moment_profile, constants.center};
  const bool steady = !dynamics.depends_on_time() || dynamics.drift_potential() != nullptr;
  if (!steady || !(constants.alpha || constants.profile)) return std::nullopt;
  // <g(x), x - c> >= phi(|x - c|^2) - |g(c)| |x - c| at any c, and that is convex in the square.
  // So the search for a rest point need not succeed.
  Vector center = guess;
  seek_zero([&](const Vector& x) { return drift_at(dynamics, x); },
            [&](const Vector& x) { return jacobian_at(dynamics, x); }, center);
  const double pull = drift_at(dynamics, center).norm();
  if (!std::isfinite(pull)) return std::nullopt;
  const auto chi = [known = &constants, pull](double square) {
    return best_profile(known->alpha, known->profile, square) - pull * std::sqrt(square);
  };
  return MomentProfile{chi, center};
}

bool repels(const std::function<double(double)>& chi) {
  // Between the sizes of z and of its root, whatever the units.
  return chi(1e200) < -1e150;
}

double best_profile(const std::optional<double>& alpha,
                    const std::function<double(double)>& profile, double square) {
  const double linear = alpha ? *alpha * square : -INFINITY;
  return profile ? std::fmax(profile(square), linear) : linear;
}

}  // namespace gaussgap
