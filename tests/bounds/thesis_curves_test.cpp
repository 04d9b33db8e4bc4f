#include "bounds/thesis_curves.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <functional>

#include "target/formula_potential.hpp"
#include "variational/lambert_flow.hpp"

namespace gaussgap::thesis {
namespace {

struct Integrated {
  std::array<double, 3> values;
  int steps = 0;
};

Integrated integrate(double distance, double end, const std::function<Ingredients(double)>& at,
                     double first_step = 1e-3) {
  Curves curves(distance, at(0), 1e-6, first_step);
  int steps = 0;
  for (double time = 0; time < end; ++steps) {
    time = std::min(curves.next_time(), end);
    curves.advance(time, at(time));
  }
  return {curves.values(), steps};
}

/// V = x^2 / 2, with the Gaussian flow at rest at the target and the exact one from N(mean,
/// variance).
std::function<Ingredients(double)> relaxation(double mean, double variance) {
  return [=](double time) {
    const double m = mean * std::exp(-time);
    const double s = std::sqrt(1 + (variance - 1) * std::exp(-2 * time));
    const double fisher = m * m + (s - 1 / s) * (s - 1 / s);
    return Ingredients{.velocity_gap = std::sqrt(5.0),
                       .fisher_to_target = fisher,
                       .fisher_to_gaussian = fisher,
                       .kl_to_gaussian = (m * m + s * s - 1) / 2 - std::log(s),
                       .gelbrich = std::hypot(m, s - 1),
                       .alpha = 1};
  };
}

TEST(ThesisCurves, FallBelowTheDistanceOnAGaussianTarget) {
  EXPECT_NEAR(integrate(10, 1, relaxation(10, 1)).values[2], 2.320077374580395,
              1e-9);                                                                   // W2 = 3.679
  EXPECT_NEAR(integrate(1, 1, relaxation(1, 1)).values[0], 0.1353352832366127, 1e-9);  // W2 = 0.368
  const Integrated narrow = integrate(std::hypot(1, 0.5), 1, relaxation(1, 0.25));  // W2 = 0.3716
  EXPECT_NEAR(narrow.values[0], 0.0962484301, 2e-4);
  EXPECT_NEAR(narrow.values[1], 0.3524353708, 7e-4);
  EXPECT_LT(narrow.steps, 40);
}

TEST(ThesisCurves, TheThirdFallsShortFromACommonStartToo) {
  const Langevin dynamics(std::make_shared<FormulaPotential>("x0^2/2 + 500*max(x0 - 1000, 0)^2", 1),
                          1);
  LambertFlow flow(dynamics, {Vector::Zero(1), Matrix::Constant(1, 1, 1e8)}, 6, {},
                   Communicator::self());
  const Integrated curves = integrate(
      0, 6,
      [&](double time) {
        return Ingredients{.velocity_gap = printed_velocity_gap(dynamics, flow.advance_to(time)),
                           .alpha = 1};
      },
      1e-6);
  // From the closed-form flow and SciPy; exact expectations would give 5.839662. W2 is 12.1.
  EXPECT_NEAR(curves.values[2], 5.731193, 5e-3);
}

TEST(ThesisCurves, FollowRatesThatAreInfiniteAtTheStart) {
  // u1' = 1 - 3 u1 / t and u2' = 1 - 1000 u2.
  const Integrated curves = integrate(0, 2, [](double time) {
    return Ingredients{.velocity = 1,
                       .fisher_to_target = 1,
                       .fisher_to_gaussian = 9,
                       .kl_to_gaussian = time,
                       .gelbrich = 1e-3};
  });
  EXPECT_NEAR(curves.values[0], 0.5, 1e-3);
  EXPECT_NEAR(curves.values[1], 1e-3, 1e-9);
}

TEST(ThesisCurves, OverflowToInfinityAndNotToNaN) {
  const Integrated curves = integrate(
      0, 100, [](double /*time*/) { return Ingredients{.velocity_gap = 1, .alpha = -24}; });
  EXPECT_TRUE(std::isinf(curves.values[2]));
  EXPECT_LT(curves.steps, 100);
}

}  // namespace
}  // namespace gaussgap::thesis
