#include "bounds/upper_curve.hpp"

#include <gtest/gtest.h>

#include <cmath>

namespace gaussgap {
namespace {

using Function = std::function<double(double)>;

void expect_just_above(const Function& rate, const Function& slope, double start, double end,
                       const Function& solution) {
  UpperCurve curve(start);
  curve.extend(
      end,
      [&](double z) {
        return Line{rate(z) - slope(z) * z + 1e-15 * std::abs(rate(z)), slope(z)};
      },
      1e-8);
  for (int i = 1; i <= 1000; ++i) {
    const double time = end * i / 1000;
    ASSERT_GE(curve(time), solution(time)) << time;
    ASSERT_LE(curve(time), solution(time) * (1 + 1e-5)) << time;
  }
}

TEST(UpperCurve, LiesJustAboveTheSolution) {
  expect_just_above([](double z) { return -z; }, [](double) { return -1; }, 1, 40,
                    [](double t) { return std::exp(-t); });
  expect_just_above([](double z) { return 1 + z; }, [](double) { return 1; }, 1e-300, 40,
                    [](double t) { return std::expm1(t); });
  expect_just_above([](double z) { return 1 - z * z; }, [](double z) { return -2 * z; }, 1e-300, 9,
                    [](double t) { return std::tanh(t); });
  expect_just_above([](double z) { return 1e9 * (4 - z * z); }, [](double z) { return -2e9 * z; },
                    5, 1e3, [](double) { return 2; });
}

TEST(UpperCurve, LeavesAStartWhereTheSlopeIsInfinite) {
  expect_just_above([](double z) { return 2 * std::sqrt(z); },
                    [](double z) { return 1 / std::sqrt(z); }, 1e-300, 2,
                    [](double t) { return t * t; });
}

TEST(UpperCurve, IsInfiniteAfterAnOverflowOrAnUndefinedRate) {
  UpperCurve growing(1);
  growing.extend(1000, Line{0, 1});
  EXPECT_NEAR(growing(1), std::exp(1), 1e-12);
  EXPECT_EQ(growing(800), INFINITY);
  UpperCurve undefined(1);
  undefined.extend(1, Line{1, 0});
  undefined.extend(2, Line{NAN, 0});
  EXPECT_NEAR(undefined(0.5), 1.5, 1e-12);
  EXPECT_EQ(undefined(1.5), INFINITY);
}

}  // namespace
}  // namespace gaussgap
