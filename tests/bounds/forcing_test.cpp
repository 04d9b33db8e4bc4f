#include "bounds/forcing.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

namespace gaussgap {
namespace {

TEST(Forcing, FindsTheBestThetaOfTheSteinBound) {
  std::mt19937_64 random(3);
  const auto spread = [&](double decades) {
    return std::pow(10, std::uniform_real_distribution<double>(-decades, decades)(random));
  };
  for (int trial = 0; trial < 500; ++trial) {
    // Two axes; the correction can cancel all the residual along the first.
    const double first = spread(2);
    const double second = trial % 3 == 0 ? 0 : spread(2);
    const double share = 1 / (1 + spread(3));
    Forcing forcing{first + second, second * share, second * share * share,
                    spread(2),      spread(2),      trial % 2 == 0 ? 0 : 1e-3 * spread(3)};
    const double beta = forcing.beta = spread(1);
    const double distance = spread(3);

    const double most = std::min(1.0, 1 / (beta * forcing.curvature));
    const auto objective = [&](double theta) {
      const double e =
          std::sqrt(first * std::pow(1 - theta, 2) + second * std::pow(1 - theta * (1 - share), 2) +
                    forcing.misfit * forcing.misfit);
      const double root = std::sqrt(std::max(1 - beta * theta * forcing.curvature, 0.0));
      return e + beta * theta * theta * forcing.noise_square / std::pow(1 + root, 2) / distance;
    };
    double low = 0;
    double high = most;
    for (int cut = 0; cut < 100; ++cut) {
      const double third = (high - low) / 3;
      objective(low + third) < objective(high - third) ? high -= third : low += third;
    }
    EXPECT_NEAR(forcing.stein(distance).at(distance), objective(low), 1e-7 * objective(low) + 1e-10)
        << trial;
  }
}

}  // namespace
}  // namespace gaussgap
