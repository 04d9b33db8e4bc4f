#include "bounds/upper_curve.hpp"

#include <gtest/gtest.h>

#include <cmath>

namespace gaussgap {
namespace {

void expect_just_above(const UpperCurve::Rate& rate, double start, double end,
                       const std::function<double(double)>& solution) {
  const UpperCurve curve = UpperCurve::solve(rate, {0, end, start, 1e-7, 1e-2});
  for (int i = 1; i <= 1000; ++i) {
    const double time = end * i / 1000;
    ASSERT_GE(curve(time), solution(time)) << time;
    ASSERT_LE(curve(time), solution(time) * (1 + 1e-5)) << time;
  }
}

TEST(UpperCurve, LiesJustAboveTheSolution) {
  expect_just_above([](double, double u) { return -u; }, 1, 40,
                    [](double t) { return std::exp(-t); });
  expect_just_above([](double, double u) { return 1 + u; }, 0, 40,
                    [](double t) { return std::expm1(t); });
  expect_just_above([](double, double u) { return 1 - u * u; }, 0, 9,
                    [](double t) { return std::tanh(t); });
  expect_just_above([](double, double u) { return 1e9 * (2 - u); }, 5, 1e3,
                    [](double) { return 2; });
}

TEST(UpperCurve, LeavesAStartWhereTheRateIsInfinite) {
  expect_just_above([](double, double u) { return 1 / u; }, 0, 2,
                    [](double t) { return std::sqrt(2 * t); });
}

TEST(UpperCurve, IsInfiniteAfterABlowUpOrAnUndefinedRate) {
  const UpperCurve blow_up =
      UpperCurve::solve([](double, double u) { return u * u; }, {0, 2, 1, 1e-7, 0});
  EXPECT_NEAR(blow_up(0.5), 2, 1e-5);
  EXPECT_EQ(blow_up(1.5), INFINITY);
  const UpperCurve undefined = UpperCurve::solve(
      [](double time, double) { return std::sqrt(1 - time); }, {0, 2, 1, 1e-7, 0});
  EXPECT_EQ(undefined(1.5), INFINITY);
}

}  // namespace
}  // namespace gaussgap
