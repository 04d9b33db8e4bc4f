#include "jko/jko.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "base/errors.hpp"

namespace gaussgap::fokker_planck {
namespace {
namespace jko_test {

template <class Function>
std::vector<double> along(const Axis& axis, Function function) {
  std::vector<double> values;
  for (Index cell = 0; cell < axis.cells; ++cell) values.push_back(function(axis.centre(cell)));
  return values;
}

std::vector<double> normalised(std::vector<double> masses) {
  const double total = std::accumulate(masses.begin(), masses.end(), 0.0);
  for (double& mass : masses) mass /= total;
  return masses;
}

template <class Function>
double mean_of(const Axis& axis, const std::vector<double>& masses, Function function) {
  return std::inner_product(masses.begin(), masses.end(), along(axis, function).begin(), 0.0);
}

TEST(JkoScheme, MeetsTheGaussianRecursionAtAnyStepAndBeta) {
  const Axis axis{-9, 9, 120};
  for (const double beta : {0.5, 4.0}) {
    for (const double step : {1e-3, 0.02, 0.3, 10.0}) {
      JkoScheme scheme(
          {{axis}}, along(axis, [&](double x) { return -beta * x * x / 2; }),
          normalised(along(axis, [](double x) { return std::exp(-(x - 2) * (x - 2)); })),
          {.step = step, .beta = beta});
      double mean = 2;
      double deviation = std::sqrt(0.5);
      for (int k = 0; k < 8; ++k) {
        scheme.step();
        mean /= 1 + step;
        deviation = (deviation + std::sqrt(deviation * deviation + 4 * step * (1 + step) / beta)) /
                    (2 + 2 * step);
      }
      const double tolerance = 1e-3 * (2 - mean);
      EXPECT_NEAR(mean_of(axis, scheme.masses(), [](double x) { return x; }), mean, tolerance);
      EXPECT_NEAR(std::sqrt(mean_of(axis, scheme.masses(),
                                    [&](double x) { return (x - mean) * (x - mean); })),
                  deviation, tolerance);
    }
  }
}

TEST(JkoScheme, SatisfiesTheOptimalityConditionOnADoubleWell) {
  // The optimal map back is T = x + step (V' + (log rho)'), so E_old f = E_new f(T) for every f.
  const Axis axis{-5, 5, 500};
  const double step = 0.4;
  const auto old =
      normalised(along(axis, [](double x) { return std::exp(-2 * (x - 1) * (x - 1)); }));
  JkoScheme scheme({{axis}}, along(axis, [](double x) { return x * x - x * x * x * x / 4; }), old,
                   {.step = step});
  scheme.step();
  const std::vector<double>& masses = scheme.masses();
  for (const int power : {1, 2, 3}) {
    double pushed = 0;
    for (Index cell = 1; cell + 1 < axis.cells; ++cell) {
      if (masses[cell] < 1e-12) continue;
      const double x = axis.centre(cell);
      const double score = std::log(masses[cell + 1] / masses[cell - 1]) / (2 * axis.spacing());
      pushed += masses[cell] * std::pow(x + step * (x * x * x - 2 * x + score), power);
    }
    EXPECT_NEAR(pushed, mean_of(axis, old, [&](double x) { return std::pow(x, power); }), 1e-3);
  }
}

TEST(JkoScheme, DampsARippleOnACircleAsTheImplicitStepDoes) {
  const Axis axis{0, 2 * std::numbers::pi, 64, Boundary::periodic};
  JkoScheme scheme({{axis}}, std::vector<double>(axis.cells),
                   normalised(along(axis, [](double x) { return 1 + 1e-3 * std::sin(x); })),
                   {.step = 0.25});
  for (int k = 0; k < 4; ++k) scheme.step();
  EXPECT_NEAR(mean_of(axis, scheme.masses(), [](double x) { return std::sin(x); }),
              5e-4 / std::pow(1.25, 4), 1e-7);
}

TEST(JkoScheme, DescendsFromOneCellToTheTarget) {
  const Axis axis{-3, 3, 21, Boundary::reflecting};
  std::vector<double> log_target;
  for (const double x : along(axis, [](double x) { return x; })) {
    for (const double value :
         along(axis, [&](double y) { return -std::pow(x * x + y * y, 2) - x * y; })) {
      log_target.push_back(value);
    }
  }
  double normaliser = 0;
  for (const double value : log_target) normaliser += std::exp(value);
  std::vector<double> start(log_target.size());
  start[30] = 1;
  JkoScheme scheme({{axis, axis}}, log_target, start, {.step = 0.2});
  double kl = 1e300;
  for (int k = 0; k < 25; ++k) {
    scheme.step();
    const std::vector<double>& masses = scheme.masses();
    EXPECT_GE(*std::min_element(masses.begin(), masses.end()), 0);
    EXPECT_NEAR(std::accumulate(masses.begin(), masses.end(), 0.0), 1, 1e-13);
    double now = 0;
    for (std::size_t cell = 0; cell < masses.size(); ++cell) {
      if (masses[cell] > 0)
        now += masses[cell] * (std::log(masses[cell] * normaliser) - log_target[cell]);
    }
    EXPECT_LT(now, kl);
    kl = now;
  }
  EXPECT_LT(kl, 1e-6);
}

TEST(JkoScheme, FailsRatherThanReturnAnUnconvergedStep) {
  const Axis axis{-6, 6, 50};
  JkoScheme scheme({{axis}}, along(axis, [](double x) { return -x * x; }),
                   normalised(std::vector<double>(axis.cells, 1)), {.most_iterations = 3});
  EXPECT_THROW(scheme.step(), ComputeError);
}

}  // namespace jko_test
}  // namespace
}  // namespace gaussgap::fokker_planck
