#include "grid/log_blur.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>

namespace gaussgap {
namespace {

double blur_exponent(const Axis& from, Index source, double position, double variance) {
  double sum = 0;
  const double offset = position - from.centre(source);
  if (!from.periodic()) return -offset * offset / (2 * variance);
  for (const double image : {-1.0, 0.0, 1.0}) {
    sum += std::exp(-std::pow(offset + image * (from.upper - from.lower), 2) / (2 * variance));
  }
  return std::log(sum);
}

TEST(LogBlur, MatchesTheDirectSumOverAnyRange) {
  std::mt19937 random(3);
  std::uniform_real_distribution<double> uniform(0, 1);
  for (int trial = 0; trial < 40; ++trial) {
    const auto cells = [&] { return static_cast<Index>(1 + 40 * uniform(random)); };
    Grid from{{{-3, 4, cells()}, {0, 2, cells()}}};
    Grid to{{{-5, 1, cells()}, {1, 3, cells()}}};
    if (trial % 4 == 0) {
      from.axes[1].boundary = Boundary::periodic;
      to.axes[1] = from.axes[1];
    }
    const std::vector<double> variances{std::pow(1e-4, uniform(random)),
                                        std::pow(0.003, uniform(random))};
    const double range = std::pow(1e5, uniform(random));
    std::vector<double> in(from.size());
    for (double& value : in) value = range * uniform(random);
    std::vector<double> out;
    LogBlur(from, to, variances).apply(in, out);

    ASSERT_EQ(std::ssize(out), to.size());
    for (Index cell = 0; cell < to.size(); cell += 7) {
      std::vector<double> terms = in;
      for (Index source = 0; source < from.size(); ++source) {
        terms[source] += blur_exponent(from.axes[0], source / from.axes[1].cells,
                                       to.axes[0].centre(cell / to.axes[1].cells), variances[0]) +
                         blur_exponent(from.axes[1], source % from.axes[1].cells,
                                       to.axes[1].centre(cell % to.axes[1].cells), variances[1]);
      }
      const double largest = *std::max_element(terms.begin(), terms.end());
      double sum = 0;
      for (const double term : terms) sum += std::exp(term - largest);
      ASSERT_NEAR(out[cell], largest + std::log(sum), 1e-9) << "trial " << trial;
    }
  }
}

}  // namespace
}  // namespace gaussgap
