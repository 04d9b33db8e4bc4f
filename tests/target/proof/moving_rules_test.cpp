#include <gtest/gtest.h>

#include <cmath>

#include "target/formula_drift.hpp"
#include "target/random_formulas.hpp"

namespace gaussgap {
namespace {

constexpr double moving_horizon = 4;

FormulaDrift moving_potential(const std::string& text, Index dimension) {
  return {Formula(text, {drift_symbols(dimension)}), 1.0, moving_horizon};
}

void expect_constants_hold_in_time(const FormulaDrift& dynamics, RandomFormulas& random) {
  const Constants& known = dynamics.constants();
  for (int pair = 0; pair < 200; ++pair) {
    const double time = random.between(0, moving_horizon);
    const Vector x = random.points(dynamics.dimension(), 1, pair % 4 == 0 ? 30 : 3);
    const Vector gap = random.points(x.size(), 1, std::pow(10, random.between(-2, 1)));
    const Vector field = -drift_at(dynamics, x, time);
    const double product = -(drift_at(dynamics, x + gap, time) + field).dot(gap);
    const double square = gap.squaredNorm();
    const double rounding = 1e-9 * (1 + field.norm());
    ASSERT_GE(product + rounding, known.alpha.value_or(-INFINITY) * square);
    ASSERT_GE(product + rounding, known.profile ? known.profile(square) : -INFINITY);
    if (known.least_hessian.size() > 0) {
      ASSERT_GE(product + rounding, gap.dot(known.least_hessian * gap));
      ASSERT_LE(product - rounding, gap.dot(known.greatest_hessian * gap));
    }
    if (!known.moment_profile) continue;
    const Vector offset = x - known.center;
    ASSERT_GE(field.dot(offset) + rounding, known.moment_profile(offset.squaredNorm()));
  }
}

TEST(MovingPotential, HasTheLeastCurvatureOfAnyTime) {
  RandomFormulas random(4);
  const std::vector<std::tuple<std::string, Index, double>> cases{
      {"(x0 - sin(t))^2/2", 1, 1},
      {"(x0 - t)^2/(2*(1 + t))", 1, 0.2},
      {"((x0 - t)^2 + (x1 + t^2)^2 - 1)^2", 2, -4},
      {"(x0^2 - t)^2", 1, -16},
      {"(1 + sin(2*t))*x0^4 + x0^2 + cos(t)*x0", 1, 2},
      {"(1 + cos(t))*exp(-t)*x0^4 + x0^2", 1, 2},
      {"t*(x0^4/4 - x0^2)", 1, -8},
      {"x0^2/2 - t*exp(-x0^2/2)", 1, 1 - 8 * std::exp(-1.5)},
      {"-log(exp(-(x0 - t)^2/2) + exp(-(x0 + t)^2/2))", 1, -15}};
  for (const auto& [text, dimension, alpha] : cases) {
    SCOPED_TRACE(text);
    const FormulaDrift dynamics = moving_potential(text, dimension);
    EXPECT_NEAR(dynamics.constants().alpha.value_or(NAN), alpha, 1e-6);
    EXPECT_TRUE(dynamics.constants().moment_profile);
    expect_constants_hold_in_time(dynamics, random);
  }
}

TEST(MovingPotential, KeepsANegativeFactorThatIsTinyBesideItsPeak) {
  EXPECT_LE(moving_potential("(exp(12*t) - 3)*x0^2/2", 1).constants().alpha.value_or(-2), -2);
  EXPECT_FALSE(moving_potential("(exp(12*t) - 3)*x0^4", 1).constants().alpha);
}

TEST(MovingPotential, KeepsItsConstantsOnRandomFormulas) {
  RandomFormulas random(5);
  const auto clock = [&] {
    return random.expand({"#*t+#", "sin($*t)", "$/(1+t)", "#*exp(-t)", "$+t^2"}, 2,
                         [] { return ""; });
  };
  int proved = 0;
  for (int trial = 0; trial < 60; ++trial) {
    std::string text = "x0^2 + x1^2";
    for (int term = 0; term < 2; ++term) {
      text +=
          "+" + random.expand({"(A-@)^4", "@*A^2", "@^2*A^4", "(X^2-@)^2", "@*cos(A+@)", "@*X*X",
                               "@*log(1+exp(A-@))", "log(1+(x0-@)^2+(x1-@)^2)", "@*abs(A-@)",
                               "-log(exp(-(X-@)^2)+$*exp(-(X-@)^2))", "@*(A^2+sin(A))"},
                              2, clock);
    }
    SCOPED_TRACE(text);
    const FormulaDrift dynamics = moving_potential(text, 2);
    expect_constants_hold_in_time(dynamics, random);
    proved += dynamics.constants().profile ? 1 : 0;
  }
  EXPECT_GT(proved, 45);
}

}  // namespace
}  // namespace gaussgap
