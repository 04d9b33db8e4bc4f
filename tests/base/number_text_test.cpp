#include "base/number_text.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

namespace gaussgap {
namespace {

TEST(NumberText, BoundsRoundAwayFromTheTruth) {
  EXPECT_EQ(format_upper(0.3012284461, 4), "0.3013");
  EXPECT_EQ(format_lower(0.3012884461, 4), "0.3012");
  EXPECT_EQ(format_upper(0.25, 3), "0.25");
  EXPECT_EQ(format_upper(0.9991, 3), "1");
  EXPECT_EQ(format_lower(0.9999, 3), "0.999");
  EXPECT_EQ(format_upper(-0.9999, 3), "-0.999");
  EXPECT_EQ(format_upper(INFINITY), "inf");
  EXPECT_EQ(format_upper(0), "0");
}

TEST(NumberText, RandomBoundsAreBracketedWithinALastDigit) {
  std::mt19937_64 random(1);
  std::uniform_real_distribution<double> exponent(-300, 300);
  for (int trial = 0; trial < 2000; ++trial) {
    const double value = (trial % 2 == 0 ? 1 : -1) * std::pow(10.0, exponent(random));
    const int digits = 1 + trial % 12;
    const double upper = std::stod(format_upper(value, digits));
    const double lower = std::stod(format_lower(value, digits));
    ASSERT_LE(lower, value);
    ASSERT_GE(upper, value);
    ASSERT_LE(upper - lower, 1.001 * std::abs(value) * std::pow(10.0, 1 - digits));
  }
}

TEST(NumberText, AValueHasTheDigitsThatItsErrorNeeds) {
  EXPECT_EQ(format_within(2024.123456, 8e-14), "2024.123456");
  EXPECT_EQ(format_within(2024.123456, 1), "2024.12");
  EXPECT_EQ(format_with_error(0.8366071, 0.00118), "0.8366 +- 0.0012");
}

}  // namespace
}  // namespace gaussgap
