#include "bounds/exact_start.hpp"

#include <numbers>

#include "bounds/stationary_bound.hpp"
#include "expectations/enclosed/field_encloser.hpp"
#include "expectations/estimated/expectations.hpp"

namespace gaussgap {

ExactStart ExactStart::gaussian(const Moments& exact, const Gaussian& start) {
  constexpr double rounding = 1e-14;
  return {(1 + rounding) * bures_distance(exact, start.moments()), exact};
}

ExactStart ExactStart::uniform(const Vector& lower, const Vector& upper, const Gaussian& start) {
  const Vector variances = (upper - lower).cwiseAbs2() / 12;
  const Moments box{0.5 * (lower + upper), variances.asDiagonal()};
  const double independent = std::sqrt(variances.sum() + start.covariance().trace());
  // By way of the Gaussian with the box's moments: matched by quantiles, a uniform and a normal
  // variable have the correlation sqrt(3 / pi).
  const double to_normal = std::sqrt(2 * (1 - std::sqrt(3 / std::numbers::pi)) * variances.sum());
  const double through_normal =
      to_normal + gaussian({start.mean(), box.covariance}, start).distance;
  return {std::hypot((box.mean - start.mean()).norm(), std::min(independent, through_normal)), box};
}

ExactStart ExactStart::density(std::shared_ptr<const Potential> potential, const Gaussian& start,
                               const Communicator& ranks) {
  const Constants& constants = potential->constants();
  if (!constants.alpha && !constants.profile && !constants.moment_profile) return {};
  const Langevin dynamics(std::move(potential), 1);
  const Expectations estimate = ExpectationSolver(dynamics, ranks)(start);
  const std::optional<Expectations> proved =
      enclosed_expectations(dynamics, start, estimate, ranks);
  return {stationary_bound(start, proved.value_or(estimate), dynamics), {}, proved.has_value()};
}

}  // namespace gaussgap
