#include "bounds/posterior/row_bracket.hpp"

#include <gtest/gtest.h>

#include <cstdint>

#include "bounds/posterior/certificate.hpp"
#include "bounds/posterior/row_curvatures.hpp"
#include "bounds/posterior/tail_excess.hpp"
#include "variational/optimal_gaussian.hpp"

namespace gaussgap::row_bracket_test {
namespace {

/// The data of the reference values, from SplitMix64.
std::shared_ptr<Regression> synthetic(const RowLoss& loss, std::uint64_t seed, Index rows,
                                      Index columns, double noise, double prior_sd) {
  Matrix design(rows, columns);
  Vector responses(rows);
  for (Index i = 0; i < rows; ++i) {
    double score = 0;
    for (Index j = 0; j < columns; ++j) {
      std::uint64_t z = seed += 0x9E3779B97F4A7C15;
      z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9;
      z = (z ^ z >> 27) * 0x94D049BB133111EB;
      z ^= z >> 31;
      const double value =
          double((z & 0xFFFF) + (z >> 16 & 0xFFFF) + (z >> 32 & 0xFFFF) + (z >> 48)) - 131070;
      design(i, j) = j == 0 ? 1 : value / 32768;
      score += (j == 0 ? noise : j % 2 == 0 ? 1 : -1) * value;
    }
    responses[i] = score > 0 ? 1 : 0;
  }
  return std::make_shared<Regression>(loss, design, responses, 1 / (prior_sd * prior_sd),
                                      std::vector<std::string>(columns, "x"));
}

FactoredGaussian optimum_of(const std::shared_ptr<Regression>& model) {
  return optimal_gaussian(Langevin(model, 1), std::nullopt, Communicator::world());
}

// The values are those of an independent implementation, whose searches use other grids.
TEST(RowBracketParallel, MatchesTheReferenceValues) {
  struct Case {
    std::shared_ptr<Regression> model;
    double upper;
    double lower;
    // Of the intercept, in standard deviations.
    double error;
    double mean_error;
    double error_estimate;
  };
  for (const Case& c : {Case{synthetic(logistic_loss(), 1, 30, 3, 3, 2.5), 0.4918, 0.052879, 0.3018,
                             0.09947, 0.007728},
                        {synthetic(logistic_loss(), 1, 300, 30, 9, 2.5), 1.0098, 0.058090, 0.6210,
                         0.1428, 0.004269},
                        {synthetic(probit_loss(), 1, 3000, 101, 17, 10), 0.1482, 0.024469, 0.01929,
                         0.003605, 0.0001387}}) {
    const FactoredGaussian optimum = optimum_of(c.model);
    const Certificate found = certify(Langevin(c.model, 1), optimum, Communicator::world());
    const double sd = optimum.factor.row(0).norm();
    EXPECT_NEAR(found.upper.whitened / c.upper, 1, 0.05);
    EXPECT_NEAR(found.lower_whitened / c.lower, 1, 1e-3);
    // Capping w makes the probit bound about a tenth smaller than the reference.
    EXPECT_NEAR(found.margins.upper[0] / sd / c.error, 0.95, 0.1);
    EXPECT_NEAR(found.margins.mean_upper[0] / sd / c.mean_error, 1, 0.1);
    EXPECT_NEAR(found.margins.estimate[0] / sd / c.error_estimate, 1, 0.01);
  }
}

TEST(HessianPartsParallel, TheCheaperRoutesCoverThePairs) {
  using Route = HessianParts::Route;
  const auto model = synthetic(logistic_loss(), 2, 900, 6, 2, 10);
  const FactoredGaussian law = optimum_of(model);
  const Communicator world = Communicator::world();
  const ExpandedRows all(*model, 1, law, 1e-13, 1e-13, Communicator::self());
  const ExpandedRows shared(*model, 1, law, 1e-13, 1e-13, world);
  const HessianParts pairs(all, Route::pairs, world);
  const HessianParts tensor(shared, Route::tensor, world);
  const HessianParts none(shared, Route::none, world);

  const auto first = [](int j) { return j == 1 ? 1.0 : 0.0; };
  EXPECT_NEAR(tensor.sum_about(first) / pairs.sum_about(first), 1, 1e-11);
  const auto every = [](int /*j*/) { return 1.0; };
  EXPECT_LT(pairs.sum_above(every), tensor.sum_above(every));
  EXPECT_LT(tensor.sum_above(every), none.sum_above(every));

  const Matrix units = Matrix::Identity(6, 6);
  const Metric metric{Vector::LinSpaced(6, 1, 3).asDiagonal(), 3};
  const Eigen::ArrayXd exact = pairs.variation_roots(units, metric, true);
  const Eigen::ArrayXd ratios = tensor.variation_roots(units, metric, true).array() / exact;
  EXPECT_GT(ratios.minCoeff(), 1);
  EXPECT_LT(ratios.maxCoeff(), 1.2);
  EXPECT_TRUE((pairs.variation_roots(units, metric, false).array() > exact).all());
  EXPECT_TRUE((none.variation_roots(units, metric, true).array() > exact).all());
  EXPECT_TRUE((tensor.residual_roots(units).array() > pairs.residual_roots(units).array()).all());
}

TEST(RowCurvatures, MeetTheTheoremsConditionAtSomeRadius) {
  const RowCurvatures::Minorant minorant{.rho_square = 0.02, .mean = 0.3, .least = 1.4};
  for (const double spread : {0.01, 0.4, 3.0}) {
    double best = 0;
    const double cost = spread * spread / 0.2;
    for (int step = 0; step < 60'000; ++step) {
      const double radius = 1.4 + 1e-3 * step;
      best = std::max(best, std::min((0.15 * radius - 0.02 * cost) / (radius * radius + cost),
                                     0.3 / (radius + 9 * spread)));
    }
    EXPECT_NEAR(minorant.gamma(spread, 0.2, 9) / best, 1, 1e-4) << spread;
  }
}

TEST(LogConcaveTails, CoverAnExponentialAndANormalLaw) {
  // X = E - 1 is 0.44 from Z in W2, and has E (|X| - L)+^2 = 2 exp(-L - 1) for L >= 1.
  for (const double alpha : {1e-2, 1e-6}) {
    const double reach = LogConcaveTails(0.44).reach(alpha, 0);
    EXPECT_GT(reach, std::log(2 / (alpha * alpha)) - 1);
    EXPECT_LT(reach, 2 * std::log(2 / (alpha * alpha)));
  }
  EXPECT_NEAR(normal_excess(0), std::sqrt(0.5), 1e-15);
  const double reach = LogConcaveTails(1e-9).reach(std::sqrt(2.0) * normal_excess(4), 0);
  EXPECT_GE(reach, 4);
  EXPECT_LT(reach, 4.1);
}

}  // namespace
}  // namespace gaussgap::row_bracket_test
