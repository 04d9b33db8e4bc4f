#include "bounds/stationary_bound.hpp"

#include <gtest/gtest.h>

#include <cmath>

#include "expectations/estimated/expectations.hpp"
#include "target/formula_potential.hpp"

namespace gaussgap {
namespace {

double bound_on_a_line(const std::string& potential, double beta, double mean, double variance) {
  const Langevin dynamics(std::make_shared<FormulaPotential>(potential, 1), beta);
  const Gaussian law(Vector::Constant(1, mean), Matrix::Constant(1, 1, variance));
  return stationary_bound(law, ExpectationSolver(dynamics, Communicator::self())(law), dynamics);
}

TEST(StationaryBound, CountsTheMisfitOfAGaussianThatIsNotTheOptimum) {
  EXPECT_NEAR(bound_on_a_line("x0^2/2", 4, 0.3, 0.25), 0.3, 1e-8);
  EXPECT_GE(bound_on_a_line("x0^2/2", 4, 0, 0.36), 0.1);
}

TEST(StationaryBound, IsTheLimitOfTheBoundAlongTheFlow) {
  EXPECT_NEAR(bound_on_a_line("x0^2/2 + x0^4/4", 1, 0, (std::sqrt(13) - 1) / 6), 0.1959481, 1e-5);
}

}  // namespace
}  // namespace gaussgap
