#include "expectations/enclosed/field_encloser.hpp"

#include <gtest/gtest.h>

#include "expectations/enclosed/path.hpp"
#include "expectations/enclosed/path_shape.hpp"
#include "expectations/estimated/expectations.hpp"
#include "target/formula_drift.hpp"
#include "target/formula_potential.hpp"
#include "target/random_formulas.hpp"

namespace gaussgap {
namespace {

GaussianPath random_path(RandomFormulas& random, Index dimension) {
  const Matrix factor = 0.6 * Matrix::Identity(dimension, dimension) +
                        random.points(dimension, dimension, 0.4 / std::sqrt(dimension));
  GaussianPath path{{random.points(dimension, 1, 1)}, {factor * factor.transpose()}, 0.7, 0.2};
  for (const double size : {0.2, 0.04, 0.01}) {
    path.mean.emplace_back(factor * random.points(dimension, 1, size));
    const Matrix change =
        symmetric_part(random.points(dimension, dimension, size / std::sqrt(dimension)));
    path.covariance.emplace_back(factor * change * factor.transpose());
  }
  return path;
}

/// The enclosure must hold the quadrature's values along a path, and lie close above them.
void expect_enclosed(const Dynamics& dynamics, unsigned seed, double closeness = 1.15) {
  RandomFormulas random(seed);
  const GaussianPath path = random_path(random, dynamics.dimension());
  const ExpectationSolver solver(dynamics, Communicator::self());
  const auto law_at = [&](double s) {
    return Gaussian(value_at(path.mean, s), value_at(path.covariance, s));
  };
  const auto truth_at = [&](double s) {
    return solver(law_at(s), path.middle_time + s * path.half_length);
  };
  const double residual = std::sqrt(truth_at(0).residual_squares.sum());
  const auto encloser = field_encloser(dynamics, Communicator::self());
  ASSERT_NE(encloser, nullptr);
  const auto field = encloser->along(path, 0.01 * residual);
  const AffineFit& fit = field->fit();
  EXPECT_LT(fit.error, 0.05 * residual);

  for (const double s : {-0.99, 0.3, 0.99}) {
    const Gaussian law = law_at(s);
    const Expectations truth = truth_at(s);
    const Matrix slope_error = (truth.slope - value_at(fit.slope, s)) * law.factor();
    EXPECT_LE(std::hypot((truth.mean - value_at(fit.mean, s)).norm(), slope_error.norm()),
              fit.error + truth.fit_error);

    const Slab slab = PathShape(path).slab(s - 0.01, s + 0.01).value();
    const Vector squares = field->residual_squares(slab);
    for (Index i = 0; i < squares.size(); ++i) {
      EXPECT_GE(std::sqrt(squares[i]),
                std::sqrt(truth.residual_squares[i]) - truth.residual_error - 1e-3 * residual);
    }
    EXPECT_LT(std::sqrt(squares.sum()), closeness * std::sqrt(truth.residual_squares.sum()));
  }
  const Vector anywhere = field->residual_squares(PathShape(path).slab(0, 0.6).value());
  for (const double s : {0.0, 0.6}) EXPECT_GE(anywhere.sum(), truth_at(s).residual_squares.sum());
}

TEST(FieldEncloser, HoldsTheExpectationsOfPotentials) {
  const std::vector<std::pair<Index, std::string>> potentials{
      {1, "x0^2/2 + x0^6/6"},
      {1, "x0^2/2 + 4*log(1 + exp(2*x0)) + cos(3*x0)"},
      {1, "abs(x0 - 0.3) + exp(x0)"},
      {2, "x0^4 + x0*x1^3 + x1^4"},
      {2, "sqrt(1 + x0^2 + 2*x1^2) + 0.3*sin(x0)*cos(x1)"},
      {2, "sqrt(x0^2 + x1^2)"},
      {2, "max(x0^2 + x1^2, 1)"},
      {2, "abs(x0 + x1) + abs(x0 - 2*x1 - 0.5) + x0^4/10"},
      {3, "log(exp(x0) + exp(x1) + exp(x2) + 1)"},
      {4, "tanh(x0)*tanh(x1) + tanh(x1)*tanh(x2) + x2^2*x3^2/10 + log(cosh(x0 - x3))"},
      {5, "(x0 - x1)^4 + (x1 - x2)^4 + x2^2*x3*x4 + x4^4 + x0^3"},
      {5, "(x0^2 + x1^2 + x2^2 + x3^2 + 2*x4^2)^2 + x0*x1"},
      {4, "(x0^2 + x1^2 + x2^2 + x3^2)^3"}};
  unsigned seed = 0;
  for (const auto& [dimension, text] : potentials) {
    SCOPED_TRACE(text);
    expect_enclosed(Langevin(std::make_shared<FormulaPotential>(text, dimension), 1), ++seed);
  }
}

TEST(FieldEncloser, AddsAWidePolynomialToOtherTermsByTheTriangleInequality) {
  const std::string text = "(x0^2 + x1^2 + x2^2 + x3^2)^2/20 + log(1 + exp(x0 - x1))";
  expect_enclosed(Langevin(std::make_shared<FormulaPotential>(text, 4), 1), 1, 1.5);
}

TEST(FieldEncloser, HoldsTheExpectationsOfDrifts) {
  const std::vector<std::vector<std::string>> drifts{
      {"2 - x0^3*(1 + t) + sin(5*t)"},
      {"x1 + 3*t - 1", "-sin(x0 - t) - 0.3*x1*abs(x1)"},
      {"x1*(x2 - x3) - x0", "x2*(x3 - x0) - x1", "x3*(x0 - x1) - x2", "x0*(x1 - x2) - x3 + 8"},
      {"(x0 + x1)*(x2 + x3)*x0*x1*x2", "-x1", "-x2", "x0*x1*x2*x3"}};
  unsigned seed = 0;
  for (const std::vector<std::string>& drift : drifts) {
    SCOPED_TRACE(drift[0]);
    const Index size = std::ssize(drift);
    expect_enclosed(
        FormulaDrift(Formula(drift, {drift_symbols(size)}), Matrix(Matrix::Identity(size, size))),
        ++seed);
  }
}

TEST(FieldEncloser, SeesAWellThatNoNodeOfQuadratureNeedSee) {
  // Under N(0, I) the well's gradient has the mean square 4 depth^2 / (w^4 (2 / w^2 + 1/2)^2 2).
  const double width = 1e-4;
  const Langevin dynamics(std::make_shared<FormulaPotential>("-3*exp(-(x0^2 + x1^2)/1e-8)", 2), 1);
  const Gaussian law(Vector::Zero(2), Matrix::Identity(2, 2));
  const Expectations blind{Vector::Zero(2), Matrix::Identity(2, 2), Vector::Zero(2)};
  const double square =
      enclosed_expectations(dynamics, law, blind, Communicator::self())->residual_squares.sum();
  const double truth = 18 / std::pow(2 + width * width / 2, 2);
  EXPECT_GE(square, truth * (1 - 1e-6));
  EXPECT_LE(square, 1.05 * truth);
}

TEST(FieldEncloser, GivesNothingWhereNothingIsProved) {
  const Gaussian line(Vector::Zero(1), Matrix::Identity(1, 1));
  const Expectations rough{Vector::Zero(1), Matrix::Identity(1, 1), Vector::Ones(1)};
  // The gradient's mean square is infinite, through values that lie beyond any rule.
  const Langevin steep(std::make_shared<FormulaPotential>("exp(x0^4/1e6)", 1), 1);
  EXPECT_FALSE(enclosed_expectations(steep, line, rough, Communicator::self()));
  const Langevin wide(std::make_shared<FormulaPotential>("sqrt(1 + x0^2 + x1^2 + x2^2 + x3^4)", 4),
                      1);
  EXPECT_EQ(field_encloser(wide, Communicator::self()), nullptr);
}

}  // namespace
}  // namespace gaussgap
