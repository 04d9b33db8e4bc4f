#include "numerics/algebra/polynomial.hpp"

#include <gtest/gtest.h>

namespace gaussgap {
namespace {

TEST(Polynomial, ARestrictedOneHasTheSameValues) {
  const std::vector<double> whole{1, -2, 0.5, 3, -1};
  const std::vector<double> part = restricted(whole, -0.25, 0.75);
  for (const double s : {-1.0, -0.3, 0.0, 1.0}) {
    EXPECT_NEAR(value_at(part, s), value_at(whole, 0.25 + s / 2), 1e-14);
  }
}

}  // namespace
}  // namespace gaussgap
