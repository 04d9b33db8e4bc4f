#include "expectations/enclosed/field_encloser.hpp"

#include <gtest/gtest.h>

#include <cstdlib>

#include "expectations/enclosed/path.hpp"
#include "expectations/enclosed/regression_majorant.hpp"
#include "gaussian/quadrature/quadrature_rules.hpp"
#include "target/regression/regression.hpp"

namespace gaussgap::regression_enclosure_test {
namespace {

Regression make_model(const RowLoss* family, const Matrix& design) {
  Vector responses(design.rows());
  for (Index i = 0; i < design.rows(); ++i)
    responses[i] = double(i % 4) / (family == &poisson_loss() ? 1 : 3);
  const Vector rising = Vector::LinSpaced(design.rows(), 0.3, 1.5);
  const Vector precisions = Vector::LinSpaced(design.cols(), 0.2, 0.4);
  return {*family,
          {design, responses, rising.array() - 1, rising.reverse()},
          {precisions, precisions, Vector::Constant(design.cols(), INFINITY)},
          std::vector<std::string>(design.cols(), "x")};
}

/// Of degree 7, with coefficients that fall by `pace` a power.
GaussianPath random_path(Index size, double sd, double pace) {
  const Matrix root =
      sd * (Matrix::Identity(size, size) + 0.5 / double(size) * Matrix::Random(size, size));
  GaussianPath path{{Vector::Random(size)}, {symmetric_part(root * root.transpose())}};
  for (int k = 1; k <= 7; ++k) {
    const Matrix change = Matrix::Identity(size, size) + Matrix::Random(size, size) / double(size);
    path.mean.emplace_back(std::pow(pace, k) * Vector::Random(size));
    path.covariance.push_back(std::pow(-pace, k) *
                              symmetric_part(root * change * root.transpose()));
  }
  return path;
}

Gaussian law_at(const GaussianPath& path, double s) {
  return {value_at(path.mean, s), value_at(path.covariance, s)};
}

/// The fit, and E r r', by a product rule.
struct BruteForce {
  BruteForce(const Regression& model, const Gaussian& law, int order) {
    const QuadratureRule& rule = gauss_hermite(order, law.dimension());
    Matrix gradients(rule.nodes.rows(), law.dimension());
    model.gradient(place_nodes(rule.nodes, law.mean(), law.factor()), gradients);
    const Matrix weighted = (rule.weights.asDiagonal() * gradients).transpose();
    mean = weighted.rowwise().sum();
    cross = weighted * rule.nodes;
    gradients -= place_nodes(rule.nodes, mean, cross);
    residual = Matrix((rule.weights.asDiagonal() * gradients).transpose()) * gradients;
  }

  Vector mean;
  Matrix cross;  ///< H times the law's factor
  Matrix residual;
};

double misfit(const AffineFit& fit, double s, const Vector& mean, const Matrix& cross,
              const Matrix& factor) {
  return std::hypot((value_at(fit.mean, s) - mean).norm(),
                    (value_at(fit.slope, s) * factor - cross).norm());
}

TEST(RegressionEnclosureParallel, HoldsBruteForceAllAlongThePath) {
  struct Case {
    Index rows;
    Index columns;
    double sd;
    int order;
  };
  std::srand(1);
  for (const RowLoss* family : {&logistic_loss(), &poisson_loss(), &probit_loss()}) {
    for (const Case& c : {Case{1, 1, 2.5, 250},
                          {2, 1, 0.35, 60},
                          {30, 1, 1e-3, 8},
                          {20, 2, 0.1, 12},
                          {20, 2, 1.3, 60},
                          {15, 3, 0.3, 14},
                          {3, 5, 0.05, 5}}) {
      const Regression model = make_model(family, Matrix::Random(c.rows, c.columns));
      const GaussianPath path = random_path(c.columns, c.sd, 0.08);
      const double residual =
          std::sqrt(BruteForce(model, law_at(path, 0), c.order).residual.trace());
      // A generous slack leaves errors of interpolation that are large enough to see.
      for (const double slack : {0.01 * residual, 1e3 * residual}) {
        const auto field = regression_encloser(model, Communicator::world())->along(path, slack);
        ASSERT_LT(field->fit().error, slack) << c.columns << " " << c.sd;
        for (const double s : {-0.98, -0.3, 0.6}) {
          const Slab slab{s - 0.02, s + 0.02, law_at(path, s), 0.005};
          const Vector squares = field->residual_squares(slab);
          for (const double at : {slab.from, slab.to}) {
            const Gaussian law = law_at(path, at);
            const BruteForce truth(model, law, c.order);
            EXPECT_LT(misfit(field->fit(), at, truth.mean, truth.cross, law.factor()),
                      field->fit().error);
            const Matrix& axes = slab.middle.principal().vectors;
            const Vector expected =
                Matrix(Matrix(axes.transpose()) * truth.residual * axes).diagonal();
            EXPECT_TRUE((squares.array() >= expected.array()).all()) << c.columns << " " << c.sd;
            if (slack < residual) {
              EXPECT_LT(squares.sum(), 1.1 * expected.sum()) << c.columns << " " << c.sd;
            }
          }
        }
      }
    }
  }
}

TEST(RegressionEnclosureParallel, IsCloseToTheEstimateAtAnySpread) {
  std::srand(2);
  for (const double sd : {3e-4, 0.05, 0.4, 3.0, 1e4}) {
    Matrix design = Matrix::Random(600, 12);
    design.row(0).setZero();
    design.row(1) *= 30;
    const Regression model = make_model(&logistic_loss(), design);
    const GaussianPath moving = random_path(12, sd, 0.005);
    const Gaussian law = law_at(moving, 0.5);
    const Expectations expected = *model.expectations(law, {}, Communicator::world());
    const double slack = 0.01 * std::sqrt(expected.residual_squares.sum());
    for (const GaussianPath& path : {moving, GaussianPath{{law.mean()}, {law.covariance()}}}) {
      const auto field = regression_encloser(model, Communicator::world())->along(path, slack);
      EXPECT_LT(field->fit().error, slack) << sd;
      EXPECT_LT(
          misfit(field->fit(), 0.5, expected.mean, expected.slope * law.factor(), law.factor()),
          field->fit().error + expected.fit_error);
      const Vector ratios =
          field->residual_squares({0.49, 0.51, law, 1e-3}).cwiseQuotient(expected.residual_squares);
      EXPECT_GT(ratios.minCoeff(), 0.999) << sd;
      EXPECT_LT(ratios.maxCoeff(), 1.05) << sd;
    }
  }
}

TEST(RegressionEnclosureParallel, DropsADearTensorOnlyWhereItGainsLittle) {
  std::srand(4);
  const Regression model = make_model(&logistic_loss(), Matrix::Random(2100, 30));
  const Communicator world = Communicator::world();
  for (const auto& [sd, order] : {std::pair{0.02, 2}, {3.0, 1}}) {
    const GaussianPath path = random_path(30, sd, 0.005);
    const Gaussian law = law_at(path, 0);
    EXPECT_EQ(MovingRows(model, path, {law.mean(), law.factor()}, world).order(), order);
    const Vector expected = model.expectations(law, {}, world)->residual_squares;
    const Vector enclosed = regression_encloser(model, world)
                                ->along(path, 0.01 * std::sqrt(expected.sum()))
                                ->residual_squares({-0.01, 0.01, law, 1e-3});
    EXPECT_GT(enclosed.cwiseQuotient(expected).minCoeff(), 0.999) << sd;
    EXPECT_LT(enclosed.sum(), 1.25 * expected.sum()) << sd;
  }
}

TEST(RegressionEnclosure, WithoutATensorStillCoversIt) {
  // Copying each row, with a share of its weight, changes only what can be afforded.
  constexpr Index size = 100;
  constexpr Index copies = 30;
  std::srand(3);
  const Matrix design = Matrix::Random(200, size);
  const auto model_of = [&](Index times) {
    const Vector ones = Vector::Ones(times * design.rows());
    return Regression(logistic_loss(),
                      {design.replicate(times, 1), 0 * ones, ones, ones / double(times)},
                      Prior::normal(size, 1), std::vector<std::string>(size, "x"));
  };
  const Gaussian law(Vector::Zero(size), Vector::LinSpaced(size, 1e-3, 2e-3).asDiagonal());
  const Communicator self = Communicator::self();
  const Vector summed = model_of(1).expectations(law, {}, self)->residual_squares;
  const Regression large = model_of(copies);
  const Vector estimated = large.expectations(law, {}, self)->residual_squares;
  const GaussianPath still{{law.mean()}, {law.covariance()}};
  const Vector enclosed =
      regression_encloser(large, self)->along(still, 1e-3)->residual_squares({0, 0, law, 0});
  EXPECT_GT(estimated.cwiseQuotient(summed).minCoeff(), 1.1);
  EXPECT_TRUE(enclosed.isApprox(estimated, 1e-3));
}

TEST(RegressionEnclosure, GivesUpOnAPathThatSweepsOverTheBend) {
  const Regression model = make_model(&logistic_loss(), Matrix{{1}});
  const GaussianPath path{{Vector{{37.0}}, Vector{{500.0}}}, {Matrix{{0.01}}}};
  const auto field = regression_encloser(model, Communicator::self())->along(path, 1e-3);
  EXPECT_GT(field->fit().error, 0.25);
  EXPECT_GT(field->residual_squares({-1, 1, law_at(path, 0), 0})[0], 1e-7);
}

}  // namespace
}  // namespace gaussgap::regression_enclosure_test
