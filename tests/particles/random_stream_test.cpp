#include "particles/random_stream.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

namespace gaussgap {
namespace {

TEST(RandomStream, NormalsHaveTheRightLawAndAreIndependent) {
  constexpr Index count = 200'001;
  const RandomStream stream(7, RandomStream::Use::noise);
  Matrix values(count, 4);
  stream.normals(0, 0, values.leftCols(2));
  stream.normals(1, 0, values.col(2));
  RandomStream(8, RandomStream::Use::noise).normals(0, 0, values.col(3));
  const double noise = 1 / std::sqrt(count);
  for (Index j = 1; j < 4; ++j)
    EXPECT_LT(std::abs(values.col(0).dot(values.col(j))) / count, 4 * noise);

  Vector first = values.col(0);
  const Vector squares = first.array().square() - 1;
  for (const Index lag : {1, 2, 8, 16, 24, 32}) {
    EXPECT_LT(std::abs(first.head(count - lag).dot(first.tail(count - lag))) / count, 4 * noise);
    EXPECT_LT(std::abs(squares.head(count - lag).dot(squares.tail(count - lag))) / count,
              8 * noise);
  }
  EXPECT_NEAR(first.array().square().square().mean(), 3, 40 * noise);
  std::sort(first.begin(), first.end());
  double kolmogorov = 0;
  for (Index i = 0; i < count; ++i) {
    kolmogorov =
        std::max(kolmogorov, std::abs(std::erfc(-first[i] / M_SQRT2) / 2 - double(i) / count));
  }
  EXPECT_LT(kolmogorov, 1.7 * noise);
}

TEST(RandomStream, AParticlesNumbersDoNotDependOnItsBlock) {
  const RandomStream stream(1, RandomStream::Use::start);
  Matrix all(700, 3);
  Matrix part(301, 3);
  stream.normals(5, 0, all);
  stream.normals(5, 96, part);
  EXPECT_EQ(part, all.middleRows(96, 301));
  stream.log_uniforms(5, 0, all.col(0));
  stream.log_uniforms(5, 96, part.col(0));
  EXPECT_EQ(part, all.middleRows(96, 301));
  EXPECT_NEAR(all.col(0).mean(), -1, 0.15);
}

}  // namespace
}  // namespace gaussgap
