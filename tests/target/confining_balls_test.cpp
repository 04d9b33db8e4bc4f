#include "target/confining_balls.hpp"

#include <gtest/gtest.h>

#include <numbers>

#include "target/formula_potential.hpp"

namespace gaussgap {
namespace {

TEST(ConfiningBalls, LieAboveKramersRateAndFallWithIt) {
  const auto potential = std::make_shared<FormulaPotential>("(x0^2 - 1)^2", 1);
  for (const double beta : {10.0, 30.0, 100.0}) {
    const Langevin dynamics(potential, beta);
    const Gaussian start(Vector::Ones(1), Matrix::Constant(1, 1, 1 / (8 * beta)));
    ConfiningBalls balls(dynamics, StartSpread::of(start), start.mean(), 5);
    // The barrier's height is 1, between the curvatures 8 and -4.
    const double crossing = 5 * std::sqrt(32.0) / (2 * std::numbers::pi) * std::exp(-beta);
    EXPECT_GT(balls.chance_of_exit(5, 1.9), crossing);
    EXPECT_LT(balls.chance_of_exit(5, 1.9), 1e3 * std::exp(-0.4 * beta));
  }
}

TEST(ConfiningBalls, SayNothingWithoutAPull) {
  const Langevin dynamics(std::make_shared<FormulaPotential>("-x0^2", 1), 100);
  ConfiningBalls balls(dynamics, {Vector::Zero(1), 0.01, 1e-4}, Vector::Zero(1), 1);
  EXPECT_EQ(balls.chance_of_exit(1, 50), 1);
}

}  // namespace
}  // namespace gaussgap
