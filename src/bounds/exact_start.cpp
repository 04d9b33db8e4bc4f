#include "bounds/exact_start.hpp"

#include <numbers>

#include "bounds/stationary_bound.hpp"
#include "expectations/enclosed/field_encloser.hpp"
#include "expectations/estimated/expectations.hpp"

namespace gaussgap {

/// At least the W2 between Gaussians with these moments.
static double distance_above(const Moments& first, const Moments& second) {
  constexpr double rounding = 1e-14;
  return (1 + rounding) * bures_distance(first, second);
}

ExactStart ExactStart::gaussian(const Gaussian& exact, const Gaussian& start) {
  return {.distance = distance_above(exact.moments(), start.moments()),
          .moments = exact.moments(),
          .law = exact};
}

ExactStart ExactStart::uniform(const Vector& lower, const Vector& upper, const Gaussian& start) {
  const Vector variances = (upper - lower).cwiseAbs2() / 12;
  const Moments box{0.5 * (lower + upper), variances.asDiagonal()};
  const double independent = std::sqrt(variances.sum() + start.covariance().trace());
  // By way of the Gaussian with the box's moments: matched by quantiles, a uniform and a normal
  // variable have the correlation sqrt(3 / pi).
  const double to_normal = std::sqrt(2 * (1 - std::sqrt(3 / std::numbers::pi)) * variances.sum());
  const double through_normal =
      to_normal + distance_above({start.mean(), box.covariance}, start.moments());
  return {.distance =
              std::hypot((box.mean - start.mean()).norm(), std::min(independent, through_normal)),
          .moments = box,
          .spread = StartSpread::of_box(lower, upper)};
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
