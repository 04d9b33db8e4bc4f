#include "expectations/estimated/expectations.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cmath>
#include <numbers>
#include <random>

#include "expectations/estimated/term_sum.hpp"
#include "target/formula_potential.hpp"
#include "target/product_rule.hpp"

namespace gaussgap {
namespace {

Langevin formula_dynamics(const std::string& text, Index dimension) {
  return {std::make_shared<FormulaPotential>(text, dimension), 1};
}

Gaussian correlated_law(Index dimension, unsigned seed) {
  std::mt19937_64 random(seed);
  std::uniform_real_distribution<double> entry(-0.5, 0.5);
  Matrix factor = 0.7 * Matrix::Identity(dimension, dimension);
  Vector mean(dimension);
  for (double& value : as_span(factor)) value += entry(random);
  for (double& value : mean) value = entry(random);
  return {mean, factor * factor.transpose() + 0.1 * Matrix::Identity(dimension, dimension)};
}

void expect_same_fit(const Expectations& found, const Expectations& expected, double tolerance) {
  EXPECT_LT((found.mean - expected.mean).norm(), tolerance);
  EXPECT_LT((found.slope - expected.slope).norm(), tolerance);
}

TEST(ExpectationSolver, AgreesWithBruteForceOnEveryRoute) {
  for (const char* text : {"(x0^2 + x1^2 + x2^2)^2 + x0*x1^2",                  // exact rule
                           "x0^2 + x1*x2 + x2^2 + sqrt(4 + (x0 - x1 + x2)^2)",  // one ridge
                           "x0*x2 + log(exp(x0) + exp(x1) + exp(x2))",          // two ridges
                           "sqrt(9 + x0^2 + 2*x1^2 + x2^2)", "x0^4 + cos(x1) + exp(x2/2)"}) {
    SCOPED_TRACE(text);
    const Langevin dynamics = formula_dynamics(text, 3);
    const Gaussian law = correlated_law(3, 5);
    const Expectations found = ExpectationSolver(dynamics, Communicator::self())(law);
    const Expectations expected = by_product_rule(*dynamics.potential(), law, 60);
    expect_same_fit(found, expected, 1e-7);
    EXPECT_LT((found.residual_squares - expected.residual_squares).norm(),
              1e-6 * expected.residual_squares.sum());
    EXPECT_FALSE(found.statistical);
  }
}

TEST(ExpectationSolver, SeesTheResidualThatCubatureMisjudges) {
  // The 2d-point rule would give b^2 = 20.
  const Langevin dynamics = formula_dynamics("(x0^3 + x1^3 + x2^3 + x3^3 + x4^3)/3", 5);
  const Gaussian law(Vector::Zero(5), Matrix::Identity(5, 5));
  EXPECT_NEAR(ExpectationSolver(dynamics, Communicator::self())(law).residual_squares.sum(), 10,
              1e-12);
}

TEST(ExpectationSolver, KeepsTheDigitsOfATinyResidual) {
  const Langevin dynamics = formula_dynamics("x0^2/2 + 1e-7*cos(x0)", 1);
  const Gaussian law(Vector::Zero(1), Matrix::Identity(1, 1));
  const double exact = 1e-14 * ((1 - std::exp(-2)) / 2 - std::exp(-1));
  EXPECT_NEAR(ExpectationSolver(dynamics, Communicator::self())(law).residual_squares[0] / exact, 1,
              1e-6);
}

TEST(ExpectationSolver, FindsASmallRegionThatAKinkEncloses) {
  // On a line, at any width: the gradient is -2x / w^2 within w of 0, and 0 elsewhere.
  for (const double width : {1e-2, 1e-5}) {
    const Langevin dynamics =
        formula_dynamics(fmt::format("max(0, 1 - ((x0 - 1)/{})^2)", width), 1);
    const Gaussian law(Vector::Zero(1), Matrix::Identity(1, 1));
    const double square = 8 / (3 * width) * std::exp(-0.5) / std::sqrt(2 * std::numbers::pi);
    EXPECT_NEAR(ExpectationSolver(dynamics, Communicator::self())(law).residual_squares[0] / square,
                1, 1e-6);
  }
  const Langevin ball = formula_dynamics("max((x0 - 2)^2 + x1^2 + x2^2, 0.09)", 3);
  const Gaussian law(Vector::Zero(3), Matrix::Identity(3, 3));
  // Within the ball r is -2 (x - c), and the density is nearly that at its centre.
  const double square = 16 * std::numbers::pi * std::pow(0.3, 5) / 5 *
                        std::exp(law.log_density(Matrix{{2, 0, 0}})[0]);
  EXPECT_NEAR(ExpectationSolver(ball, Communicator::self())(law).residual_squares.sum() / square, 1,
              0.03);
}

TEST(ExpectationSolver, SharesAKinkInAPlaneOfSymmetryFairly) {
  const Langevin dynamics = formula_dynamics("max(x0, max(x1, x2))", 3);
  const Gaussian law(Vector::Zero(3), Matrix::Identity(3, 3));
  const Expectations found = ExpectationSolver(dynamics, Communicator::self())(law);
  const double error = (found.mean - Vector::Constant(3, 1.0 / 3)).norm();
  EXPECT_LT(error, 1e-3);  // the limit that the manual states
  EXPECT_LT(error, found.fit_error);
}

TEST(TermSum, FindsTheProductsOfCorrelatedResiduals) {
  const auto part = [](const char* text, Index size) {
    return std::make_shared<FormulaPotential>(text, size);
  };
  const TermSum sum({{Matrix{{1, 1, 0}, {0, 2, -1}}, part("x0^2*x1^2", 2)},
                     {Matrix{{1, 0, 0}, {0, 0, 1}}, part("cos(x0*x1/4)", 2)},
                     {Matrix{{0, 1, 0}}, part("x0^2 + x0", 1)},
                     {Matrix{{1, -1, 1}}, part("x0^6/30", 1)},
                     {Matrix{{0, 0, 2}}, part("sin(x0)", 1)}},
                    3);
  const FormulaPotential whole(
      "(x0 + x1)^2*(2*x1 - x2)^2 + cos(x0*x2/4) + x1^2 + x1 + (x0 - x1 + x2)^6/30 + sin(2*x2)", 3);
  for (unsigned seed = 0; seed < 3; ++seed) {
    const Gaussian law = correlated_law(3, seed);
    const TermSum::Result found = sum(law, {});
    const Expectations expected = by_product_rule(whole, law, 40);
    expect_same_fit(found.expectations, expected, 1e-7);
    const Vector excess = found.expectations.residual_squares - expected.residual_squares;
    EXPECT_GT(excess.minCoeff(), -1e-7);
    EXPECT_LT(excess.sum(), 2 * found.overestimate + 1e-7);
    EXPECT_LT(found.overestimate, 1e-2 * expected.residual_squares.sum());
  }
}

TEST(TermSum, BoundsTheResidualOfCorrelatedKinks) {
  const auto kink = std::make_shared<FormulaPotential>("abs(x0)", 1);
  const TermSum sum({{Matrix{{1, 0}}, kink}, {Matrix{{0.8, 0.6}}, kink}}, 2);
  const TermSum::Result found = sum({Vector::Zero(2), Matrix::Identity(2, 2)}, {});
  // Two signs with correlation rho have the product 2 asin(rho) / pi.
  const double pi = std::numbers::pi;
  const double exact = 2 * (1 - 2 / pi) + 2 * 0.8 * 2 / pi * (std::asin(0.8) - 0.8);
  EXPECT_GT(found.expectations.residual_squares.sum(), exact);
  EXPECT_LT(found.expectations.residual_squares.sum(), exact + 2e-3);
}

}  // namespace
}  // namespace gaussgap
