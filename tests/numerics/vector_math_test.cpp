#include "numerics/simd/vector_math.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <vector>

namespace gaussgap {
namespace {

TEST(VectorMath, MatchesTheScalarFunctionWhereverTheElementStands) {
  std::vector<double> points(37);
  for (int i = 0; i < 37; ++i) points[i] = 0.37 * i * i - 200;
  std::vector<double> batch = points;
  vector_math::exp(batch);
  for (std::size_t i = 0; i < points.size(); ++i) {
    double alone = points[i];
    vector_math::exp({&alone, 1});
    EXPECT_EQ(alone, batch[i]);
    EXPECT_NEAR(alone / std::exp(points[i]), 1, 1e-15);
  }
}

TEST(VectorMath, ExpKeepsSpecialValues) {
  std::vector<double> values{-INFINITY, -1e4, 1e4, NAN};
  vector_math::exp(values);
  EXPECT_EQ(values[0], 0);
  EXPECT_EQ(values[1], 0);
  EXPECT_EQ(values[2], INFINITY);
  EXPECT_TRUE(std::isnan(values[3]));
}

}  // namespace
}  // namespace gaussgap
