#include "target/regression/regression.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "base/errors.hpp"
#include "target/product_rule.hpp"
#include "target/regression/unknown_noise.hpp"

namespace gaussgap::regression_test {
namespace {

using ::testing::HasSubstr;

Regression make_model(const RowLoss* family, const Matrix& design, const Vector& responses,
                      double precision) {
  std::vector<std::string> names;
  for (Index j = 0; j < design.cols(); ++j) names.emplace_back(1, static_cast<char>('a' + j));
  return {*family, design, responses, precision, names};
}

using Model = std::shared_ptr<const DataModel>;

/// One of each kind, with offsets, weights and a prior for each coordinate.
std::vector<Model> random_models(Index rows, Index columns) {
  std::srand(3);
  const auto data = [&](Index width, double response_step, Index responses) {
    RegressionRows made{Matrix::Random(rows, width), Vector(rows), 0.5 * Vector::Random(rows),
                        1 + 0.9 * Vector::Random(rows).array()};
    for (Index i = 0; i < rows; ++i) made.responses[i] = response_step * double(i % responses);
    return made;
  };
  const auto prior = [&](double degrees) {
    return Prior(Vector::Random(columns), 0.3 + 0.2 * Vector::Random(columns).array(),
                 Vector::Constant(columns, degrees));
  };
  const std::vector<std::string> names(columns, "x");
  std::vector<Model> models;
  for (const RowLoss* family : {&logistic_loss(), &probit_loss(), &poisson_loss()}) {
    models.push_back(std::make_shared<Regression>(
        *family, data(columns, family == &poisson_loss() ? 1 : 0.25, 5), prior(INFINITY), names));
  }
  models.push_back(
      std::make_shared<Regression>(squared_loss(), data(columns, 0.7, 4), prior(9), names));
  if (columns > 1) {
    models.push_back(
        std::make_shared<UnknownNoise>(data(columns - 1, 0.7, 4), prior(INFINITY), names));
  }
  return models;
}

std::string flat_prior_fault(const RowLoss* family, const Matrix& design, const Vector& responses) {
  try {
    make_model(family, design, responses, 0);
  } catch (const InputError& error) {
    return error.what();
  }
  return "proper";
}

TEST(Regression, DoesNotOverflow) {
  const Regression model = make_model(&logistic_loss(), Matrix{{1000}, {-1000}}, Vector{{1, 0}}, 1);
  Vector value(1);
  Matrix slope(1, 1);
  model.value_and_gradient(Matrix{{-1}}, value, slope);
  EXPECT_DOUBLE_EQ(value[0], 2000.5);
  EXPECT_DOUBLE_EQ(slope(0, 0), -2001);
}

TEST(Regression, DerivativesMatchDifferences) {
  for (const Model& made : random_models(301, 3)) {
    const DataModel& model = *made;
    constexpr double h = 1e-5;
    Matrix points = Matrix::Constant(7, 3, 0.4);
    points.topRows(3).diagonal().array() += h;
    points.middleRows(3, 3).diagonal().array() -= h;
    Vector values(7);
    Matrix gradients(7, 3);
    Matrix hessians(7, 9);
    model.value_and_gradient(points, values, gradients);
    model.hessian(points, hessians);
    for (Index i = 0; i < 3; ++i) {
      EXPECT_NEAR(gradients(6, i), (values[i] - values[3 + i]) / (2 * h),
                  2e-10 * (1 + std::abs(values[6])));
      for (Index j = 0; j < 3; ++j) {
        EXPECT_NEAR(hessians(6, 3 * i + j), (gradients(i, j) - gradients(3 + i, j)) / (2 * h),
                    2e-10 * (1 + std::abs(values[6])));
      }
    }
  }
}

TEST(RegressionParallel, ExpectationsMatchAProductRuleAndResidualsCoverIt) {
  struct Case {
    Index columns;
    double variance;
    int order;
    double slack;
  };
  for (const Case& c : {Case{1, 2.0, 100, 1e-4},
                        {2, 0.002, 12, 1e-8},
                        {3, 0.2, 24, 1e-6},
                        {2, 9.0, 300, 0.2},
                        {7, 0.001, 5, 1e-2}}) {
    for (const Model& made : random_models(41, c.columns)) {
      const DataModel& model = *made;
      const bool has_rows = model.regression() != nullptr;
      if (!has_rows && c.variance > 2) continue;  // beyond the product rule
      // Student's priors are added up by Schur's bound.
      const double slack = model.prior().is_normal_or_flat() ? c.slack : 2;
      const Matrix root =
          Matrix::Identity(c.columns, c.columns) + 0.3 * Matrix::Random(c.columns, c.columns);
      const Gaussian law(Vector::Random(c.columns), c.variance * root * Matrix(root.transpose()));
      const Expectations found = *model.expectations(law, {}, Communicator::world());
      const Expectations expected = by_product_rule(model, law, c.order);
      EXPECT_LT((found.mean - expected.mean).norm(), 1e-9 * expected.mean.norm());
      EXPECT_LT((found.slope - expected.slope).norm(), 1e-8 * expected.slope.norm());
      for (Index i = 0; i < c.columns; ++i) {
        const double ratio = found.residual_squares[i] / expected.residual_squares[i];
        EXPECT_GT(ratio, 1 - 1e-4 * c.slack - 1e-9) << c.columns;
        // Schur's bound spreads the high orders of a wide Poisson row over all the axes.
        const bool spread = c.variance > 2 && &model.regression()->loss() == &poisson_loss();
        const double scale =
            spread ? expected.residual_squares.sum() : expected.residual_squares[i];
        EXPECT_LT(found.residual_squares[i] - expected.residual_squares[i], slack * scale)
            << c.columns;
      }
    }
  }
}

TEST(Regression, ACauchyPriorUnderAWideGaussianHasItsClosedForm) {
  // E 2 (1 - t^2) / (1 + t^2)^2 = 2 (1 - E 1 / (1 + t^2)) / s^2, and that mean is Mills' ratio.
  constexpr double spread = 300;
  const Prior prior(Vector::Zero(1), Vector::Ones(1), Vector::Ones(1));
  WhitenedFit fit{Vector::Zero(1), Matrix::Zero(1, 1)};
  prior.add_fit({Vector::Zero(1), Matrix{{spread}}}, fit);
  const double x = 1 / (spread * M_SQRT2);
  EXPECT_NEAR(fit.hessian(0, 0), 2 * (1 - std::sqrt(M_PI) * x * std::exp(x * x) * std::erfc(x)),
              1e-11);
}

TEST(Regression, ResidualOfAVeryWideGaussianIsThatOfAStep) {
  // sigma(1e4 Z) - 1/2 is half the sign of Z, whose residual has the mean square (1 - 2 / pi) / 4.
  const Regression model = make_model(&logistic_loss(), Matrix{{1}}, Vector{{0.0}}, 1);
  const Gaussian law(Vector{{0.0}}, Matrix{{1e8}});
  EXPECT_NEAR(model.expectations(law, {}, Communicator::self())->residual_squares[0],
              (1 - 2 / M_PI) / 4, 1e-4);
}

TEST(Regression, NamesWhyAFlatPriorIsImproper) {
  const Matrix design{{1, -2, 0}, {1, -1, 0}, {1, 1, 0}, {1, 2, 0}, {1, 3, 1e-4}};
  EXPECT_THAT(flat_prior_fault(&logistic_loss(), design.leftCols(2), Vector{{0, 0, 1, 1, 1}}),
              HasSubstr("separated"));
  EXPECT_EQ(flat_prior_fault(&logistic_loss(), design.leftCols(2), Vector{{0, 1, 0, 1, 1}}),
            "proper");
  EXPECT_THAT(flat_prior_fault(&logistic_loss(), design, Vector{{0, 1, 0, 1, 1}}),
              HasSubstr("separated, since a combination of \"c\" is"));
  EXPECT_THAT(flat_prior_fault(&poisson_loss(), design, Vector{{3, 0, 2, 1, 0}}),
              HasSubstr("separated, since a combination of \"c\" is"));
  EXPECT_EQ(flat_prior_fault(&poisson_loss(), design, Vector{{0, 2, 0, 0, 1}}), "proper");
  Matrix collinear = design;
  collinear.col(2) = 1e6 * design.col(1);
  EXPECT_THAT(flat_prior_fault(&poisson_loss(), collinear, Vector::Ones(5)),
              HasSubstr("collinear, since a combination of \"b\", \"c\" is"));
  EXPECT_THAT(flat_prior_fault(&poisson_loss(), design.topRows(1), Vector::Ones(1)),
              HasSubstr("collinear"));
}

// Cover's theorem: 2 d points in general position with random labels are separable half the time.
TEST(Regression, FindsSeparationAsOftenAsItOccurs) {
  std::mt19937 generator(5);
  std::normal_distribution<double> normal;
  int separated = 0;
  for (int trial = 0; trial < 400; ++trial) {
    Matrix design(16, 8);
    for (Index k = 0; k < design.size(); ++k) design(k) = normal(generator) * std::pow(10, k / 16);
    const std::string fault = flat_prior_fault(&logistic_loss(), design, Vector::Zero(16));
    separated += fault.find("are separated") != std::string::npos ? 1 : 0;
  }
  EXPECT_NEAR(separated, 200, 30);
}

}  // namespace
}  // namespace gaussgap::regression_test
