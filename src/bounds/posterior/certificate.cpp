#include "bounds/posterior/certificate.hpp"

#include <algorithm>

#include "base/errors.hpp"
#include "bounds/posterior/constants_certificate.hpp"
#include "bounds/posterior/estimate.hpp"
#include "bounds/posterior/regression_certificate.hpp"
#include "expectations/estimated/expectations.hpp"
#include "gaussian/matrix_bounds.hpp"
#include "gaussian/quadrature/quadrature_rules.hpp"

namespace gaussgap {
namespace {

/// The same law to rounding, with orthogonal columns in its factor.
FactoredGaussian along_principal_axes(const FactoredGaussian& law) {
  return {law.mean,
          law.factor * symmetric_eigen(Matrix(law.factor.transpose()) * law.factor).vectors};
}

/// How far a covariance is from factor factor', in the coordinates that the factor whitens.
double whitened_gap(const Matrix& factor, const Matrix& covariance) {
  return Whitening(factor).gap_to(covariance, Matrix::Zero(factor.rows(), factor.rows()));
}

/// From bounds for the law of a factor, those for the covariance that rounding makes of it.
Distances for_covariance(const Distances& upper, const Matrix& factor, const Matrix& covariance) {
  const double gap = whitened_gap(factor, covariance);
  const double up = 1 + rounding_of(4);
  return {up * (upper.euclidean + distance_to_covariance(factor, covariance)),
          gap < 1 ? up * (upper.whitened + gap) / (1 - gap) : INFINITY};
}

// A margin b . theta has the Lipschitz constant |b|, or its standard deviation if whitened, and
// Gelbrich's bound holds for its two laws.
void bound_margins_by_distance(const Moments& law, const Matrix& contrasts,
                               Certificate& certificate) {
  const MarginalMoments moments(law, contrasts);
  Vector lengths = Vector::Ones(moments.sds.size());
  lengths.tail(contrasts.rows()) = contrasts.rowwise().norm();
  const Distances& upper = certificate.upper;
  const Vector implied =
      (1 + rounding_of(contrasts.cols() + 4)) *
      ((upper.whitened * (moments.sds + moments.rounding)).cwiseMin(upper.euclidean * lengths) +
       moments.rounding);
  if (certificate.margins.upper.size() == 0) certificate.margins = Margins::unknown(lengths.size());
  certificate.margins.improve(implied, implied);
  certificate.errors = certificate.margins.upper.head(law.mean.size());
}

/// The triangle inequality, in the plane of each margin's mean and standard deviation.
void bound_margins_through(const MarginalMoments& given, const MarginalMoments& optimal,
                           const Margins& of_optimal, Margins& margins) {
  const Eigen::ArrayXd shifts = (given.means - optimal.means).cwiseAbs();
  const Eigen::ArrayXd widenings = given.sds - optimal.sds;
  const Eigen::ArrayXd apart = shifts.binaryExpr(
      widenings, [](double shift, double widening) { return std::hypot(shift, widening); });
  const Eigen::ArrayXd rounding =
      (given.rounding + optimal.rounding).array() + rounding_of(4) * apart;
  const Eigen::ArrayXd beyond = (1 + rounding_of(2)) * of_optimal.upper.array() + rounding;
  const Eigen::ArrayXd mean_beyond =
      (1 + rounding_of(2)) * of_optimal.mean_upper.array() + rounding;
  margins.improve(apart + beyond, shifts + mean_beyond);
  margins.lower = (apart - beyond).max(shifts - mean_beyond).max(0);
  // To second order the target differs from the optimum by being wider.
  margins.estimate = (shifts.square() + (widenings - of_optimal.estimate.array()).square()).sqrt();
}

Expectations accurate_expectations(const Dynamics& dynamics, const Gaussian& law,
                                   const Communicator& ranks) {
  return ExpectationSolver(dynamics, ranks)(law, 0, {.tolerance = 1e-9});
}

Certificate certify_any_potential(const Dynamics& dynamics, const Gaussian& law,
                                  const Communicator& ranks) {
  const Expectations field = accurate_expectations(dynamics, law, ranks);
  const Constants& constants = dynamics.constants();
  Certificate certificate;
  certificate.estimate = estimate_by_quadrature(dynamics, law, field, ranks);
  certificate.reason = fmt::format(
      "{}; use [coupling], or for a formula or library declare a positive `alpha` if one holds",
      field.statistical && constants.profile ? "its expectations can only be sampled"
      : constants.alpha ? fmt::format("its curvature may be as low as {:.3g}", *constants.alpha)
      : constants.why_missing.empty() ? "nothing is known of its curvature"
                                      : constants.why_missing);
  improve_by_constants(dynamics, law, field, ranks, certificate);
  return certificate;
}

/// For the Gaussian with these moments, of whose covariance `factor` is a factor to rounding.
Certificate certify_moments(const Dynamics& dynamics, const Moments& moments, const Matrix& factor,
                            const Communicator& ranks) {
  const auto* regression = dynamics.regression();
  if (regression == nullptr) {
    return certify_any_potential(dynamics, Gaussian(moments.mean, moments.covariance), ranks);
  }
  const FactoredGaussian law = along_principal_axes({moments.mean, factor});
  Certificate certificate = certify_regression(*regression, dynamics.beta(), law, ranks);
  const Vector sds = moments.covariance.diagonal().cwiseSqrt();
  certificate.upper = for_covariance(certificate.upper, law.factor, moments.covariance);

  // The prior's curvature alone can compete only where it matters or that bound is poor, and only
  // a covariance that rounding leaves definite has principal axes.
  const Vector variances = symmetric_eigenvalues(moments.covariance);
  const double prior_share = dynamics.beta() * regression->prior_precision() * variances.maxCoeff();
  const bool poor = certificate.upper.whitened > 0.3;
  if (prior_share > (poor ? 1e-6 : 0.05) && variances[0] > 1e-12 * variances.maxCoeff()) {
    // A regression's enclosure needs no estimate to guide it, and is never replaced by one.
    const Vector zero = Vector::Zero(sds.size());
    const Expectations none{zero, zero.asDiagonal(), zero, INFINITY};
    improve_by_constants(dynamics, Gaussian(moments.mean, moments.covariance), none, ranks,
                         certificate);
  }
  if (poor && regression->prior_precision() > 0) {
    const double bound = independent_coupling_bound(dynamics, moments, dynamics.constants().center);
    // The Frobenius norm of the factor's inverse is at least the most that whitening stretches.
    const double stretch =
        Whitening(law.factor).largest_norm(Matrix::Identity(sds.size(), sds.size()));
    const double gap = whitened_gap(law.factor, moments.covariance);
    certificate.improve({bound, gap < 1 ? bound * stretch / (1 - gap) : INFINITY},
                        "the independent coupling");
  }
  return certificate;
}

/// At least W2 between two Gaussians in the coordinates that whiten the first, and the most that
/// those stretch the coordinates that whiten the second.
struct WhitenedApart {
  double distance;
  double stretch;
};

WhitenedApart whitened_apart(const FactoredGaussian& first, const FactoredGaussian& second) {
  const Index size = first.mean.size();
  const Whitening whitening(first.factor);
  const Vector shift = second.mean - first.mean;
  const FactoredGaussian seen{whitening.inverse() * shift, whitening.inverse() * second.factor};
  const double error = (whitening.defect() + rounding_of(size + 1)) *
                       (whitening.largest_norm(shift) + whitening.largest_norm(second.factor));
  if (!std::isfinite(error)) return {INFINITY, INFINITY};
  return {enclose_distance({Vector::Zero(size), Matrix::Identity(size, size)}, seen).hi + error,
          stretch_bound(seen.factor) + error};
}

}  // namespace

void Certificate::improve(const Distances& bound, const std::string& argument) {
  if (bound.whitened < upper.whitened) upper.whitened = bound.whitened;
  if (bound.euclidean < upper.euclidean) {
    upper.euclidean = bound.euclidean;
    reason = argument;
  }
}

Certificate certify(const Dynamics& dynamics, const FactoredGaussian& law,
                    const Communicator& ranks, const Matrix& contrasts) {
  const Moments moments = law.moments();
  Certificate certificate = certify_moments(dynamics, moments, law.factor, ranks);
  bound_margins_by_distance(moments, contrasts, certificate);
  return certificate;
}

Certificate certify_beside(const Dynamics& dynamics, const Gaussian& law,
                           const FactoredGaussian& optimum, const Certificate& of_optimum,
                           const Communicator& ranks, const Matrix& contrasts) {
  const FactoredGaussian given{law.mean(), smooth_factor(law)};
  Certificate certificate;
  try {
    certificate = certify_moments(dynamics, law.moments(), given.factor, ranks);
  } catch (const ComputeError&) {
    // Its own expectations overflow, which leaves the way through the optimum.
    certificate.reason = of_optimum.reason;
  }

  const Matrix optimal_covariance = optimum.moments().covariance;
  const double gap = whitened_gap(optimum.factor, optimal_covariance);
  const double beyond =
      (1 + rounding_of(2)) *
      (of_optimum.upper.euclidean + distance_to_covariance(optimum.factor, optimal_covariance));
  const Interval apart = enclose_distance(given, optimum);
  const WhitenedApart whitened = whitened_apart(given, optimum);
  const Distances through{
      apart.hi + beyond,
      whitened.distance + whitened.stretch * (gap + (1 + gap) * of_optimum.upper.whitened)};
  certificate.improve(for_covariance(through, given.factor, law.covariance()),
                      "its distance to the optimum");
  certificate.lower = std::max(0.0, (1 - rounding_of(2)) * apart.lo - beyond -
                                        distance_to_covariance(given.factor, law.covariance()));
  // To first order the target's offset from the optimum is orthogonal to every other Gaussian's.
  const Estimate& rest = of_optimum.estimate;
  certificate.estimate = {{std::hypot(apart.hi, rest.euclidean),
                           std::hypot(whitened.distance, whitened.stretch * rest.whitened)},
                          rest.why_missing};
  certificate.declared = of_optimum.declared;
  certificate.enclosed = certificate.enclosed && of_optimum.enclosed;
  bound_margins_by_distance(law.moments(), contrasts, certificate);
  bound_margins_through({law.moments(), contrasts}, {{optimum.mean, optimal_covariance}, contrasts},
                        of_optimum.margins, certificate.margins);
  return certificate;
}

double certificate_bytes(const Dynamics& dynamics) {
  const auto size = static_cast<double>(dynamics.dimension());
  double numbers = 120 * size * size;
  if (const Regression* model = dynamics.regression()) {
    numbers += static_cast<double>(model->rows()) * size + size * size * size / 3;
  }
  return sizeof(double) * numbers;
}

}  // namespace gaussgap
