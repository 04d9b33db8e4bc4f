#include "gaussian/gaussian.hpp"

#include <gtest/gtest.h>

#include <cmath>

namespace gaussgap {
namespace {

TEST(BuresDistance, IsZeroFromANearlySingularLawToItself) {
  const Moments law{Vector::Zero(2), Matrix{{1, 1 - 1e-12}, {1 - 1e-12, 1}}};
  EXPECT_EQ(bures_distance(law, law), 0);
}

TEST(BuresDistance, KeepsTheDigitsOfATinyDistance) {
  const Matrix unit = Matrix::Identity(2, 2);
  const double distance =
      bures_distance({Vector::Zero(2), unit}, {Vector::Zero(2), std::pow(1 + 1e-9, 2) * unit});
  EXPECT_NEAR(distance, std::sqrt(2.0) * 1e-9, 1e-15);
}

TEST(BuresDistance, MatchesTheClosedFormOfTwoByTwoMatrices) {
  const Matrix a{{3, 1}, {1, 1}};
  const Matrix b{{1, -0.5}, {-0.5, 2}};
  const double cross = std::sqrt((a * b).trace() + 2 * std::sqrt(2 * 1.75));
  EXPECT_NEAR(bures_distance({Vector{{1, 0}}, a}, {Vector{{0, 2}}, b}),
              std::sqrt(5 + 7 - 2 * cross), 1e-14);
}

}  // namespace
}  // namespace gaussgap
