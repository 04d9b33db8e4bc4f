#include "sampling/check.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "sampling/gaussian_of_draws.hpp"
#include "sampling/pareto.hpp"
#include "target/gaussian_potential.hpp"

namespace gaussgap::sampling {
namespace {

Matrix normal_draws(Index rows, Index columns, std::mt19937& random) {
  std::normal_distribution<double> normal;
  return Matrix::NullaryExpr(rows, columns, [&] { return normal(random); });
}

TEST(Pareto, FindsTheShapeOfAParetoTail) {
  std::mt19937 random(1);
  std::exponential_distribution<double> exponential;
  for (const double shape : {0.2, 0.6, 1.1}) {
    const Vector logs = Vector::NullaryExpr(100'000, [&] { return shape * exponential(random); });
    const SmoothedWeights smoothed = pareto_smooth(logs.array() - 1e4);
    EXPECT_NEAR(smoothed.khat, shape, 3 * (1 + shape) / std::sqrt(950));
    EXPECT_NEAR(smoothed.weights.sum(), 1, 1e-12);
  }
}

TEST(Pareto, EqualWeightsHaveNoTailAndASingleOneIsHopeless) {
  Vector logs = Vector::Constant(1000, -3);
  EXPECT_EQ(pareto_smooth(logs).khat, 0);
  logs.tail(999).setConstant(-INFINITY);
  EXPECT_EQ(pareto_smooth(logs).khat, INFINITY);
}

TEST(Summary, ErrorsAreThoseOfCorrelatedChains) {
  // Each column is its own trial of an autoregression, whose law is N(0, 1).
  constexpr double memory = 0.8;
  std::mt19937 random(2);
  Matrix draws = normal_draws(100 * draw_groups, 300, random);
  for (Index row = draw_groups; row < draws.rows(); ++row) {
    draws.row(row) = memory * draws.row(row - draw_groups) + 0.6 * draws.row(row);
  }
  const Vector weights = Vector::Constant(draws.rows(), 1.0 / draws.rows());
  const Summary summary = summarise(draws, weights);
  const Quantiles quantiles = quantiles_of(draws, weights);
  const auto spread = [](const Eigen::ArrayXd& misses, const Eigen::ArrayXd& errors) {
    return std::sqrt((misses / errors).square().mean());
  };
  EXPECT_NEAR(spread(summary.mean, summary.mean_error), 1, 0.15);
  EXPECT_NEAR(spread(summary.sd.array() - 1, summary.sd_error), 1, 0.15);
  EXPECT_NEAR(spread(quantiles.values.col(1).array() + 1.644854, quantiles.errors.col(1)), 1, 0.2);
  // Fifty draws of such a chain are worth about six.
  EXPECT_NEAR(split_rhat(draws.leftCols(1)), std::sqrt(0.98 / (1 - 0.164)), 0.04);
}

TEST(GaussianOfDraws, IsExactWithItsOwnDensitiesAndNotWithOthers) {
  std::mt19937 random(3);
  const FactoredGaussian law{Vector::LinSpaced(3, -50, 7), normal_draws(3, 3, random)};
  const Matrix normals = normal_draws(200, 3, random);
  DrawnFit fit{normals.lazyProduct(law.factor.transpose()).rowwise() + law.mean.transpose(),
               4 - normals.rowwise().squaredNorm().array() / 2};
  const RecoveredGaussian exact = gaussian_of_draws(fit);
  EXPECT_EQ(exact.noise, 0);
  EXPECT_TRUE(exact.law.mean.isApprox(law.mean, 1e-9));
  EXPECT_TRUE(exact.law.covariance.isApprox(law.moments().covariance, 1e-9));

  fit.log_densities += 0.1 * normals.col(0).array().cube().matrix();
  EXPECT_DOUBLE_EQ(gaussian_of_draws(fit).noise, 1 / std::sqrt(200));
}

TEST(CheckParallel, ChainsFromAWrongFitFindTheTargetAsOneRankDoes) {
  const Vector mean = Vector::LinSpaced(5, 1, 3);
  const Matrix covariance = Matrix::Constant(5, 5, 4) + Matrix::Identity(5, 5);
  const Langevin target(std::make_shared<GaussianPotential>(Gaussian(mean, covariance)), 1);
  const Frame fit({Vector::Zero(5), Matrix::Identity(5, 5)});
  const Check check = check_fit(target, fit, {}, {}, Communicator::world());
  ASSERT_EQ(check.failure, "");
  EXPECT_TRUE(check.by_chains());
  EXPECT_LT(
      (check.summary.mean - mean).cwiseQuotient(check.summary.mean_error).cwiseAbs().maxCoeff(), 4);
  EXPECT_LT(
      ((check.summary.sd.array() - std::sqrt(5)) / check.summary.sd_error.array()).abs().maxCoeff(),
      4);
  EXPECT_LE(check.summary.relative_error(), usual_precision);
  EXPECT_EQ(check.judge({marginals_of(fit.law().moments())}).verdict(), Verdict::poor);
  EXPECT_EQ(check.judge({marginals_of({mean, covariance})}).verdict(), Verdict::good);

  const Check alone = check_fit(target, fit, {}, {}, Communicator::self());
  EXPECT_TRUE(alone.summary.mean.isApprox(check.summary.mean, 1e-9));
}

}  // namespace
}  // namespace gaussgap::sampling
