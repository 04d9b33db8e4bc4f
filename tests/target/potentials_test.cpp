#include <gtest/gtest.h>

#include "target/formula_drift.hpp"
#include "target/formula_potential.hpp"
#include "target/mixture_potential.hpp"
#include "target/product_rule.hpp"
#include "target/random_formulas.hpp"

namespace gaussgap {
namespace {

/// The value, the gradient and the Hessian side by side.
Matrix all_derivatives(const Potential& potential, const Matrix& points) {
  const Index d = potential.dimension();
  Matrix all(points.rows(), 1 + d + d * d);
  potential.value_and_gradient(points, all.col(0), all.middleCols(1, d));
  potential.hessian(points, all.rightCols(d * d));
  Matrix apart(points.rows(), 1 + d);
  potential.value(points, apart.col(0));
  potential.gradient(points, apart.rightCols(d));
  EXPECT_EQ(apart, all.leftCols(1 + d));
  return all;
}

void expect_same_potential(const Potential& potential, const std::string& text) {
  const Matrix points = RandomFormulas(3).points(300, potential.dimension(), 60);
  const Matrix actual = all_derivatives(potential, points);
  const Matrix expected = all_derivatives(FormulaPotential(text, potential.dimension()), points);
  EXPECT_LT(((actual - expected).array().abs() / (1 + expected.array().abs())).maxCoeff(), 1e-10);
  EXPECT_EQ(all_derivatives(potential, points.bottomRows(7)), actual.bottomRows(7));
}

TEST(Potentials, GaussianMatchesItsFormula) {
  const GaussianPotential gaussian(Gaussian(Vector{{0, -2}}, Matrix{{3, 1}, {1, 1}}));
  expect_same_potential(gaussian, "(x0^2 - 2*x0*(x1+2) + 3*(x1+2)^2)/4");
  const Gaussian law(Vector{{1, 1}}, Matrix::Identity(2, 2));
  const Expectations exact = *gaussian.expectations(law, {}, Communicator::self());
  EXPECT_LT((exact.mean - Vector{{-1, 4}}).norm(), 1e-14);
  EXPECT_EQ(exact.residual_squares, Vector::Zero(2));
  EXPECT_NEAR(*gaussian.constants().alpha, 1 / (2 + std::sqrt(2.0)), 1e-15);
}

TEST(Potentials, MixtureMatchesItsFormulaFarFromTheModes) {
  const MixturePotential mixture(Vector{{1, 3}},
                                 {Gaussian(Vector{{1, 0}}, Matrix{{1, 0}, {0, 4}}),
                                  Gaussian(Vector{{0, 2}}, Matrix{{2, 1}, {1, 1}})});
  expect_same_potential(mixture,
                        "-log(0.25*exp(-(x0-1)^2/2 - x1^2/8)/(4*pi)"
                        " + 0.75*exp(-(x0^2 - 2*x0*(x1-2) + 2*(x1-2)^2)/2)/(2*pi))");
}

TEST(Potentials, BananaIsTheThesisFormula) {
  const Gaussian shape(Vector{{0, 2}}, Matrix{{0.004, 0}, {0, 0.0004}});
  expect_same_potential(FormulaPotential(banana_formula(shape, -0.5)),
                        "sqrt(x0^2+(x1-2)^2+x0^2/0.004+(x1-2+0.5*(x0^2-0.004))^2/0.0004)");
}

TEST(Potentials, RegularityGivesTheFieldsDegreeAndKinks) {
  EXPECT_EQ(FormulaPotential("x0*x1 + sqrt(x0^2+x1^2)^4", 2).regularity().degree, 3);
  EXPECT_EQ(FormulaPotential("x0^2 + cos(x1)", 2).regularity().degree, std::nullopt);
  EXPECT_FALSE(FormulaPotential("sqrt(1+x0^2) + abs(x1)^2", 2).regularity().kinks);
  for (const char* text : {"abs(x0)", "max(x0,0)^2", "hypot(x0,x1)", "(x0^2+x1^2)^1.5"}) {
    EXPECT_TRUE(FormulaPotential(text, 2).regularity().kinks) << text;
  }
}

/// The sizes of the terms, once their gradients are seen to add up to the potential's.
std::vector<Index> term_sizes(const Potential& potential, const Matrix& points) {
  Matrix missing(points.rows(), points.cols());
  potential.gradient(points, missing);
  const double size = missing.norm();
  std::vector<Index> sizes;
  for (const PotentialTerm& term : potential.terms()) {
    Matrix gradients(points.rows(), term.projection.rows());
    term.part->gradient(points * term.projection.transpose(), gradients);
    missing -= gradients * term.projection;
    sizes.push_back(term.projection.rows());
  }
  EXPECT_LT(missing.norm(), 1e-7 * size);
  std::sort(sizes.begin(), sizes.end());
  return sizes;
}

TEST(Potentials, TermsAreSmallAndAddUpToTheWhole) {
  using Sizes = std::vector<Index>;
  const Matrix points = RandomFormulas(4).points(50, 5, 2);
  const FormulaPotential mixed(
      "x0^2 + x0*x4 + x1^4 - 2*log(1 + exp(x0 - x1 + 2*x2 + 1))"
      " + sin(x0 + x1)*cos(x2 - x3) + x2^2*x3^2",
      5);
  EXPECT_EQ(term_sizes(mixed, points), (Sizes{1, 1, 2, 2, 2}));

  const FormulaPotential narrow(
      "-log(exp(-1e8*((x0 - 1e4)^2 + x1^2)) + 2*exp(-1e8*((x0 - 1e4 - "
      "0.0002)^2 + (x1 - 0.0001)^2)))",
      5);
  EXPECT_EQ(term_sizes(narrow, (1e-4 * points).rowwise() + 1e4 * Vector::Unit(5, 0).transpose()),
            (Sizes{1, 2}));

  const Matrix covariance = points.transpose() * points / 50;
  std::vector<Gaussian> components;
  for (Index k = 0; k < 3; ++k) components.emplace_back(points.row(k).transpose(), covariance);
  EXPECT_EQ(term_sizes(MixturePotential(Vector{{1, 2, 3}}, components), points), (Sizes{2, 5}));
}

TEST(Potentials, ARadialPolynomialsExpectationsMatchAnExactRule) {
  const FormulaPotential potential(fmt::format("x0*x3 - x1 + x3^2 + 0.1*({0} - 1)^3 - ({0})^2",
                                               "(x0 - 1)^2 + 2*(x0 + x1)^2 + x2^2"),
                                   4);
  const Matrix root = RandomFormulas(5).points(4, 6, 0.5);
  const Gaussian law(Vector{{0.3, -1, 2, 0.5}}, root * root.transpose());
  const Expectations found = *potential.expectations(law, {}, Communicator::self());
  const Expectations exact = by_product_rule(potential, law, 6);
  EXPECT_LT((found.mean - exact.mean).norm(), 1e-11 * exact.mean.norm());
  EXPECT_LT((found.slope - exact.slope).norm(), 1e-11 * exact.slope.norm());
  EXPECT_LT((found.residual_squares - exact.residual_squares).norm(),
            1e-11 * exact.residual_squares.norm());
}

TEST(FormulaDrift, FollowsTimeAndFoldsAConstantDiffusion) {
  const Symbols symbols{drift_symbols(2)};
  const auto pair = [&](const char* first, const char* second) {
    return Formula(std::vector<std::string>{first, second}, symbols);
  };
  const FormulaDrift forced(pair("x1*abs(t)", "-x0^3 + cos(t)"), pair("0", "1/2"));
  EXPECT_TRUE(forced.depends_on_time());
  EXPECT_EQ(forced.regularity().degree, 3);
  EXPECT_FALSE(forced.regularity().kinks);
  EXPECT_EQ(*forced.constant_diffusion(), (Matrix{{0, 0}, {0, 0.5}}));
  Matrix jacobian(1, 4);
  forced.jacobian(Matrix{{2, 5}}, 3, jacobian);
  EXPECT_EQ(jacobian, (Matrix{{0, 3, -12, 0}}));

  const FormulaDrift varying(pair("-x0", "-x1"), pair("x0", "x1"));
  EXPECT_FALSE(varying.depends_on_time() || varying.constant_diffusion());
  Matrix diagonal(1, 2);
  varying.diffusion(Matrix{{2, -1}}, 0, diagonal);
  EXPECT_EQ(diagonal(0), 2);
  EXPECT_TRUE(std::isnan(diagonal(1)));
}

}  // namespace
}  // namespace gaussgap
