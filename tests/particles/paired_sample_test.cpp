#include "particles/paired_sample.hpp"

#include <gtest/gtest.h>

#include <cmath>

namespace gaussgap {
namespace {

// Y is standard normal and X = Y + c Y^3, a rising map, so the pairs are optimal: W2^2 = 15 c^2,
// and the upper bound has no slack to hide in. Gelbrich's bound is the gap of the standard
// deviations.
TEST(PairedSample, BoundsHoldAsOftenAsTheyClaim) {
  constexpr double c = 0.1;
  const Gaussian standard(Vector::Zero(1), Matrix::Identity(1, 1));
  int upper_misses = 0;
  int lower_misses = 0;
  for (int seed = 0; seed < 400; ++seed) {
    const Cloud normal(standard, 4000, seed, Communicator::self());
    Cloud bent = normal;
    bent.positions().array() += c * normal.positions().array().cube();
    const PairedSample sample = summarise_pairs(bent, normal);
    upper_misses += sample.upper(0.9) < std::sqrt(15) * c ? 1 : 0;
    lower_misses += sample.lower(0.9) > std::sqrt(1 + 6 * c + 15 * c * c) - 1 ? 1 : 0;
  }
  EXPECT_GT(upper_misses, 20);
  EXPECT_LT(upper_misses, 52);  // 40 and two standard deviations
  EXPECT_LT(lower_misses, 40);
}

}  // namespace
}  // namespace gaussgap
