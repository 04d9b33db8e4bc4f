#include <gtest/gtest.h>

#include <cmath>
#include <numbers>
#include <random>

#include "gaussian/quadrature/gaussian_integral.hpp"
#include "gaussian/quadrature/quadrature_rules.hpp"

namespace gaussgap {
namespace {

double rule_moment(const QuadratureRule& rule, const std::vector<int>& powers) {
  long double sum = 0;  // a sparse rule's terms cancel
  for (Index p = 0; p < rule.weights.size(); ++p) {
    double term = rule.weights[p];
    for (std::size_t i = 0; i < powers.size(); ++i) term *= std::pow(rule.nodes(p, i), powers[i]);
    sum += term;
  }
  return static_cast<double>(sum);
}

/// E f(Z), for f given point by point.
Integral scalar_integral(Index dimension, const std::function<double(const Vector&)>& function,
                         bool kinks = false, const std::function<Vector()>& focus = {}) {
  const auto integrand = [&](const PointsIn& points, MatrixOut values) {
    for (Index p = 0; p < points.rows(); ++p) values(p, 0) = function(points.row(p).transpose());
  };
  return standard_normal_integral(dimension, 1, integrand, {1e-9, {}, kinks, focus});
}

TEST(GaussHermite, IsExactUpToItsDegreeAndNoFurther) {
  EXPECT_NEAR(rule_moment(gauss_hermite(4), {6}), 15, 1e-13);
  EXPECT_NEAR(rule_moment(gauss_hermite(4), {8}), 105 - 24, 1e-12);
  EXPECT_NEAR(rule_moment(gauss_hermite(3, 2), {4, 4}), 9, 1e-13);
  for (const int order : {11, 64, 255, highest_gauss_hermite_order}) {
    EXPECT_NEAR(rule_moment(gauss_hermite(order), {20}) / 654729075, 1, 1e-12) << order;
  }
}

TEST(SparseGaussHermite, IsExactUpToItsTotalDegree) {
  const QuadratureRule& rule = sparse_gauss_hermite(4, 9);
  EXPECT_LE(rule.weights.size(), sparse_gauss_hermite_size(4, 9));
  EXPECT_NEAR(rule_moment(rule, {}), 1, 1e-12);
  EXPECT_NEAR(rule_moment(rule, {6}), 15, 1e-11);
  EXPECT_NEAR(rule_moment(rule, {0, 4, 0, 2}), 3, 1e-11);
  EXPECT_NEAR(rule_moment(rule, {2, 2, 0, 0, 0, 0, 0, 0, 2}), 1, 1e-11);
  EXPECT_NEAR(rule_moment(rule, {3, 2, 1}), 0, 1e-11);
}

TEST(SobolReplicates, MatchTwoMomentsAndBeatPlainSampling) {
  double magnitude = 0;
  for (const QuadratureRule& rule : sobol_replicates(6)) {
    EXPECT_NEAR(rule_moment(rule, {0, 2}), 1, 1e-12);
    EXPECT_NEAR(rule_moment(rule, {1, 0, 1}), 0, 1e-12);
    magnitude += rule.weights.dot(rule.nodes.col(3).cwiseAbs()) / sobol_replicates(6).size();
  }
  // As many independent points would have a standard error of 5e-3.
  EXPECT_NEAR(magnitude, std::sqrt(2 / std::numbers::pi), 5e-4);
}

TEST(GaussianIntegral, FindsAJumpWhereverItLies) {
  std::mt19937_64 random(1);
  std::uniform_real_distribution<double> places(-6, 6);
  for (int trial = 0; trial < 200; ++trial) {
    const double place = trial < 10 ? std::pow(0.1, trial) : places(random);
    const Integral tail = scalar_integral(1, [&](const Vector& z) { return z[0] > place; });
    const double exact = 0.5 * std::erfc(place / std::numbers::sqrt2);
    EXPECT_TRUE(tail.converged);
    EXPECT_NEAR(tail.value[0], exact, 2e-9 * exact) << place;
  }
}

TEST(GaussianIntegral, FollowsExponentialGrowthIntoTheTail) {
  const auto steep = [](const Vector& z) { return std::exp(12 * z[0] - 72); };
  EXPECT_NEAR(scalar_integral(1, steep).value[0], 1, 1e-9);
  EXPECT_NEAR(scalar_integral(2, steep).value[0], 1, 1e-9);
}

TEST(GaussianIntegral, ResolvesACurvedKink) {
  const auto ring = [](const Vector& z) { return std::max(z.squaredNorm() - 2, 0.0); };
  EXPECT_NEAR(scalar_integral(2, ring, true).value[0], 2 / std::numbers::e, 1e-8);
}

TEST(GaussianIntegral, ResolvesAConeFromItsTipOrFromAWrongOne) {
  const Vector tip{{0.3, -1.2, 0.4}};
  const double offset = tip.norm();
  const Integral space = scalar_integral(
      3, [&](const Vector& z) { return (z - tip).norm(); }, true, [&] { return Vector(tip); });
  EXPECT_TRUE(space.converged);
  EXPECT_NEAR(space.value[0],
              std::sqrt(2 / std::numbers::pi) * std::exp(-0.5 * offset * offset) +
                  (offset + 1 / offset) * std::erf(offset / std::numbers::sqrt2),
              1e-8);
  for (const double guess : {0.0, 2.0}) {
    const Integral plane = scalar_integral(
        2, [](const Vector& z) { return z.norm(); }, true,
        [&] {
          return Vector{{guess, guess}};
        });
    EXPECT_NEAR(plane.value[0], std::sqrt(std::numbers::pi / 2), 1e-8);
  }
}

TEST(GaussianIntegral, ReportsWhatItCouldNotResolve) {
  const Integral cone = scalar_integral(4, [](const Vector& z) { return z.norm(); });
  EXPECT_FALSE(cone.converged);
  EXPECT_NEAR(cone.value[0], 0.75 * std::sqrt(2 * std::numbers::pi), cone.error[0]);
}

TEST(GaussianIntegral, FollowsTheLaw) {
  const Gaussian law(Vector{{1, -2, 0.5}}, Matrix{{2, 1, 0}, {1, 1, 0.2}, {0, 0.2, 0.5}});
  const auto wave = [&](const PointsIn& nodes, MatrixOut values) {
    const Matrix points = place_nodes(nodes, law.mean(), smooth_factor(law));
    for (Index p = 0; p < points.rows(); ++p) values(p, 0) = std::cos(points.row(p).sum());
  };
  EXPECT_NEAR(standard_normal_integral(3, 1, wave).value[0],
              std::cos(-0.5) * std::exp(-0.5 * law.covariance().sum()), 1e-9);
}

}  // namespace
}  // namespace gaussgap
