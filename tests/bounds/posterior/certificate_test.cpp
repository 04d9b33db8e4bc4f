#include "bounds/posterior/certificate.hpp"

#include <gtest/gtest.h>

#include <array>
#include <random>

#include "base/errors.hpp"
#include "bounds/posterior/local_curvature.hpp"
#include "bounds/posterior/true_distance.hpp"
#include "support/trials.hpp"
#include "target/formula_potential.hpp"
#include "target/regression/regression.hpp"
#include "variational/optimal_gaussian.hpp"

namespace gaussgap::posterior_test {
namespace {

struct Sample {
  Matrix design;
  Vector responses;
};

Sample draw_sample(const RowLoss* family, Index rows, Index columns, double signal,
                   std::mt19937& generator) {
  std::normal_distribution<double> normal;
  Sample sample{Matrix(rows, columns), Vector(rows)};
  for (Index k = 0; k < sample.design.size(); ++k) sample.design(k) = 0.5 + normal(generator);
  if (columns > 1) sample.design.col(0).setOnes();
  for (Index i = 0; i < rows; ++i) {
    const double t = signal * sample.design.row(i).mean();
    sample.responses[i] = family != &poisson_loss()
                              ? std::bernoulli_distribution(1 / (1 + std::exp(-t)))(generator)
                              : std::poisson_distribution<int>(std::exp(t))(generator);
  }
  return sample;
}

Langevin posterior_of(const RowLoss* family, const Sample& sample, double prior_sd,
                      double beta = 1) {
  return {std::make_shared<Regression>(*family, sample.design, sample.responses,
                                       1 / (prior_sd * prior_sd),
                                       std::vector<std::string>(sample.design.cols(), "x")),
          beta};
}

FactoredGaussian optimum_of(const Dynamics& dynamics) {
  return optimal_gaussian(dynamics, std::nullopt, Communicator::world());
}

Certificate certificate_of(const Dynamics& dynamics) {
  return certify(dynamics, optimum_of(dynamics), Communicator::world());
}

TEST(LocalCurvature, ChiSquareTailMatchesTables) {
  EXPECT_NEAR(chi_square_tail(1, 3.841458821), 0.05, 1e-9);
  EXPECT_NEAR(chi_square_tail(5, 15.08627247), 0.01, 1e-9);
  EXPECT_NEAR(chi_square_tail(100, 124.3421134), 0.05, 1e-8);
}

TEST(CertificateParallel, IsTightAndItsEstimateRightOnManyRows) {
  std::mt19937 generator(1);
  for (const RowLoss* family : {&logistic_loss(), &poisson_loss()}) {
    const Langevin dynamics =
        posterior_of(family, draw_sample(family, 900, 1, 1, generator), 10, 2);
    const FactoredGaussian optimum = optimum_of(dynamics);
    const Certificate certificate = certificate_of(dynamics);
    const double truth = marginal_distances(dynamics, optimum)[0];
    EXPECT_GT(certificate.upper.whitened, truth);
    EXPECT_LT(certificate.upper.whitened, 1.5 * truth);
    EXPECT_NEAR(certificate.estimate.whitened / truth, 1, 0.02);
    EXPECT_NEAR(certificate.estimate.euclidean / (truth * optimum.factor.norm()), 1, 0.02);
  }
}

class RandomProblems {
 public:
  double between(double low, double high) {
    return low * std::pow(high / low, std::uniform_real_distribution<double>()(generator_));
  }

  /// Every third has offsets, weights and a prior for each coefficient, and some priors are flat.
  Langevin posterior(int trial, Index size) {
    const RowLoss* family = std::array{&logistic_loss(), &poisson_loss(), &probit_loss(),
                                       &logistic_loss(), &poisson_loss()}[trial % 5];
    const auto count = Index(between(1, size == 1 ? 300 : 40));
    const Sample sample = draw_sample(family, count, size, between(0.1, 3) - 1, generator_);
    RegressionRows rows{sample.design, sample.responses, Vector::Zero(count), Vector::Ones(count)};
    Vector means = Vector::Zero(size);
    Vector precisions = Vector::Constant(size, between(1e-4, 100));
    for (Index i = 0; trial % 3 == 0 && i < count; ++i) {
      rows.offsets[i] = std::log(between(0.1, 10));
      rows.weights[i] = between(0.2, 30);
      if (family != &poisson_loss() && i % 2 == 0) rows.responses[i] = between(0.05, 1);
      means[i % size] = between(0.1, 3) - 1;
      precisions[i % size] = between(1e-4, 100);
    }
    const std::vector<std::string> names(size, "x");
    const Vector normal = Vector::Constant(size, INFINITY);
    const auto with_prior = [&](const Vector& sharpness) {
      return Langevin(
          std::make_shared<Regression>(*family, rows, Prior(means, sharpness, normal), names),
          between(0.2, 5));
    };
    try {
      if (trial % 7 == 0 && count > 10) return with_prior(0 * precisions);
    } catch (const InputError&) {
      // It would be improper.
    }
    return with_prior(precisions);
  }

 private:
  std::mt19937 generator_{2};
};

/// Returns the upper bound over the truth, or infinity if brute force cannot resolve that.
double expect_truth_inside(const Dynamics& dynamics, const Gaussian& law, const Matrix& contrasts,
                           const Certificate& certificate) {
  const Index size = law.dimension();
  const WhitenedTarget target = whitened_target(dynamics, {law.mean(), law.factor()});
  const Vector along = target.marginal_distances();
  const Vector sds = law.principal().values.cwiseSqrt();
  const double ratio = std::min(certificate.upper.whitened / along.norm(),
                                certificate.upper.euclidean / along.cwiseProduct(sds).norm());
  // The brute force is good to a few parts in 1e4 of a standard deviation.
  const double blur = size == 1 ? 5e-6 : 1e-3;
  EXPECT_GT(ratio, 1 - blur / along.norm());
  EXPECT_LT(certificate.upper.euclidean, INFINITY);
  const double at_most = target.knothe_distance() + blur;
  EXPECT_LE(certificate.lower_whitened, at_most);
  EXPECT_LE(certificate.lower, at_most * sds.maxCoeff());

  Matrix margins(size + 1, size);
  margins << Matrix::Identity(size, size), contrasts;
  for (Index k = 0; k < margins.rows(); ++k) {
    const Vector lever = margins.row(k) * law.factor();
    const auto [mean, sd] = target.moments_along(lever);
    const double error = std::hypot(mean, sd - lever.norm());
    const double noise = 1e-12 * lever.norm();
    EXPECT_LE(std::abs(mean), certificate.margins.mean_upper[k] + noise);
    EXPECT_LE(error, certificate.margins.upper[k] + noise);
    EXPECT_GE(error, certificate.margins.lower[k] - noise);
  }
  return along.norm() > 100 * blur ? ratio : INFINITY;
}

// GAUSSGAP_TRIALS lengthens this for tests/long/posterior_bounds.sh.
TEST(Certificate, HoldsTheTruthOnRandomProblems) {
  constexpr int usual_trials = 24;
  const int trials = trial_count(usual_trials);
  RandomProblems random;
  std::array<double, 2> least_ratios{INFINITY, INFINITY};
  for (int trial = 0; trial < trials; ++trial) {
    SCOPED_TRACE(trial);
    const Index size = trial % 8 < 6 ? 1 : 2;
    const Langevin dynamics = random.posterior(trial, size);
    const Matrix contrasts = Vector::LinSpaced(size, 2, -0.7).transpose();
    const FactoredGaussian optimum = optimum_of(dynamics);
    const Moments optimal = optimum.moments();
    const Certificate of_optimum = certify(dynamics, optimum, Communicator::world(), contrasts);
    const double away = random.between(1e-3, 1);
    const Gaussian other(optimum.mean + 2 * away * optimum.factor.col(0),
                         std::pow(random.between(0.7, 2), away) * optimal.covariance);
    const Certificate of_other =
        certify_beside(dynamics, other, optimum, of_optimum, Communicator::world(), contrasts);
    least_ratios[size - 1] = std::min(
        {least_ratios[size - 1], expect_truth_inside(dynamics, other, contrasts, of_other),
         expect_truth_inside(dynamics, {optimal.mean, optimal.covariance}, contrasts, of_optimum)});
  }
  if (trials != usual_trials) {
    fmt::print("least ratios: {} {}\n", least_ratios[0], least_ratios[1]);
  }
}

TEST(Certificate, DoesNotDependOnThePredictorsScales) {
  std::mt19937 generator(3);
  for (const RowLoss* family : {&logistic_loss(), &poisson_loss()}) {
    Sample sample = draw_sample(family, 2000, 4, 1, generator);
    const Certificate plain = certificate_of(posterior_of(family, sample, INFINITY));
    const double plain_sd = optimum_of(posterior_of(family, sample, INFINITY)).factor.row(1).norm();
    sample.design.col(1) *= 1e-7;
    sample.design.col(2) *= 1e8;
    sample.design.col(3).array() += 1e5;
    const Certificate scaled = certificate_of(posterior_of(family, sample, INFINITY));
    // The bound covers the rounding of the covariance, which the offset makes nearly singular.
    EXPECT_NEAR(scaled.upper.whitened, plain.upper.whitened, 1e-3);
    const double sd = optimum_of(posterior_of(family, sample, INFINITY)).factor.row(1).norm();
    EXPECT_NEAR(scaled.margins.upper[1] / sd, plain.margins.upper[1] / plain_sd,
                1e-4 * plain.upper.whitened);
    EXPECT_NEAR(scaled.estimate.whitened / plain.estimate.whitened, 1, 1e-6);
  }
}

TEST(OptimalGaussian, IsFoundForSeparatedDataUnderAWidePrior) {
  std::mt19937 generator(4);
  for (const RowLoss* family : {&logistic_loss(), &poisson_loss()}) {
    for (const double prior_sd : {1.0, 1e2, 1e4}) {
      Sample sample = draw_sample(family, 30, 3, 1, generator);
      for (Index i = 0; i < 30; ++i) {
        sample.responses[i] = family == &logistic_loss() && sample.design(i, 1) > 0.5 ? 1 : 0;
      }
      const Langevin dynamics = posterior_of(family, sample, prior_sd);
      const WhitenedFit fit = dynamic_cast<const Regression&>(*dynamics.potential())
                                  .fit(optimum_of(dynamics), Communicator::self());
      EXPECT_LT(fit.gradient.norm() + (fit.hessian - Matrix::Identity(3, 3)).norm(), 1e-6);
    }
  }
}

Langevin formula_target(const std::string& potential, Index dimension, double beta = 1) {
  return {std::make_shared<FormulaPotential>(potential, dimension), beta};
}

TEST(OptimalGaussian, MeetsClosedForms) {
  // beta E V'' = 1 / variance.
  EXPECT_NEAR(optimum_of(formula_target("(x0 - 50)^4/4", 1, 3)).moments().covariance(0, 0), 1. / 3,
              1e-9);
  EXPECT_NEAR(optimum_of(formula_target("abs(x0)", 1)).moments().covariance(0, 0), M_PI / 2, 1e-6);
  EXPECT_THROW(optimum_of(formula_target("x0^2 + x1", 2)), ComputeError);
}

TEST(CertificateParallel, CoversFormulaTargetsAtAnyBeta) {
  for (const char* potential : {"x0^2/2 + x0^4/4", "x0^4/4", "x0^2/2 + 4*log(1 + exp(2*x0))",
                                "x0^2/2 + abs(x0 - 1)", "x0^4/4 - x0^2"}) {
    for (const double beta : {0.3, 4.0}) {
      const Langevin dynamics = formula_target(potential, 1, beta);
      const double truth = marginal_distances(dynamics, optimum_of(dynamics))[0];
      const Certificate certificate = certificate_of(dynamics);
      EXPECT_GT(certificate.upper.whitened, truth) << potential;
      EXPECT_LT(certificate.upper.whitened, 30 * truth) << potential;
    }
  }
}

TEST(CertificateParallel, BothRoutesToTheEstimateAgree) {
  const Sample sample{Matrix{{1, 0.5}, {-1, 2}, {0.3, 1}}, Vector{{40, 70, 20}}};
  const Distances by_rows = certificate_of(posterior_of(&poisson_loss(), sample, 1, 2)).estimate;
  const Distances by_rule =
      certificate_of(
          formula_target("exp(x0 + 0.5*x1) + exp(2*x1 - x0) + exp(0.3*x0 + x1) + 24*x0 - "
                         "180*x1 + (x0^2 + x1^2)/2",
                         2, 2))
          .estimate;
  EXPECT_NEAR(by_rule.euclidean / by_rows.euclidean, 1, 1e-6);
  EXPECT_NEAR(by_rule.whitened / by_rows.whitened, 1, 1e-6);
}

TEST(Certificate, ASampleOfTheFourthDerivativeServesTheEstimate) {
  // With no signal the third derivative nearly vanishes. Doubling the rows at half the beta leaves
  // the posterior as it is, and passes the cost at which sampling starts.
  std::mt19937 generator(6);
  const Sample once = draw_sample(&logistic_loss(), 7500, 30, 0, generator);
  Sample mirrored{once.design.replicate(2, 1), Vector::Zero(15'000)};
  mirrored.responses.head(7500).setOnes();
  const Sample doubled{mirrored.design.replicate(2, 1), mirrored.responses.replicate(2, 1)};
  const double whole =
      certificate_of(posterior_of(&logistic_loss(), mirrored, INFINITY)).estimate.whitened;
  const double sampled =
      certificate_of(posterior_of(&logistic_loss(), doubled, INFINITY, 0.5)).estimate.whitened;
  EXPECT_NE(sampled, whole);
  EXPECT_NEAR(sampled / whole, 1, 0.1);
}

}  // namespace
}  // namespace gaussgap::posterior_test
