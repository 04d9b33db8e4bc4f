#include "bounds/posterior/certificate.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include "base/errors.hpp"
#include "bounds/posterior/constants_certificate.hpp"
#include "bounds/posterior/estimate.hpp"
#include "bounds/posterior/regression_certificate.hpp"
#include "expectations/estimated/expectations.hpp"
#include "gaussian/matrix_bounds.hpp"
#include "gaussian/quadrature/quadrature_rules.hpp"
#include "numerics/algebra/blas.hpp"

namespace gaussgap {
namespace {

/// The same law to rounding, with orthogonal columns in its factor.
FactoredGaussian along_principal_axes(const FactoredGaussian& law) {
  return {law.mean, matrix_product(law.factor, symmetric_eigen(gram_matrix(law.factor)).vectors)};
}

/// How far a covariance is from factor factor', in the coordinates that the factor whitens.
double whitened_gap(const Matrix& factor, const Matrix& covariance) {
  return Whitening(factor).gap_to(covariance, Matrix::Zero(factor.rows(), factor.rows()));
}

/// Carries bounds between the law of a factor and that of the covariance which rounding makes of
/// it.
class StoredCovariance {
 public:
  StoredCovariance(const Matrix& factor, const Matrix& covariance)
      : gap_(whitened_gap(factor, covariance)),
        distance_(distance_to_covariance(factor, covariance)) {}

  Distances upper(const Distances& of_factor) const {
    return {up * (of_factor.euclidean + distance_),
            gap_ < 1 ? up * (of_factor.whitened + gap_) / (1 - gap_) : INFINITY};
  }
  void lower(Certificate& of_factor) const {
    of_factor.lower = std::fmax(of_factor.lower / up - distance_, 0) / up;
    of_factor.lower_whitened =
        std::fmax((of_factor.lower_whitened / up - gap_) / (1 + gap_), 0) / up;
  }

  // The other way: from upper bounds for the covariance, those for the factor.
  double euclidean_for_factor(double upper) const { return up * (upper + distance_); }
  double whitened_for_factor(double upper) const { return up * (gap_ + (1 + gap_) * upper); }

 private:
  static constexpr double up = 1 + 4 * std::numeric_limits<double>::epsilon();
  double gap_;
  double distance_;
};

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

/// Neither theorem holds, and quadrature in so many dimensions would take too long.
Certificate estimate_wide_model(const DataModel& model, double beta, const FactoredGaussian& law,
                                const Communicator& ranks) {
  const WhitenedFit fit = model.fit(law, ranks);
  const Vector squares = beta * beta * model.residual_squares(law, ranks);
  FirstOrderEstimate estimate(law.factor.colwise().squaredNorm(),
                              {beta * fit.gradient, beta * fit.hessian});
  for (Index i = 0; i < squares.size(); ++i) estimate.add(std::array{i, i, i}, 2 * squares[i]);
  return {.estimate = estimate.result(squares)};
}

/// The prior's curvature alone can compete only where it matters, or the rows' bound is poor.
void improve_by_prior(const Dynamics& dynamics, const Regression& model, const Moments& moments,
                      const Matrix& factor, const Communicator& ranks, Certificate& certificate) {
  const double precision = model.prior().precisions().minCoeff();
  const auto size = static_cast<double>(model.dimension());
  // In operations. These bounds seldom win on a large model, and would take most of its time.
  constexpr double cheap = 2e9;
  const bool is_cheap = static_cast<double>(model.rows()) * size * size * size < cheap;
  if (precision == 0 || (!is_cheap && std::isfinite(certificate.upper.whitened))) return;

  // Only a covariance that rounding leaves definite has principal axes.
  const Vector variances = symmetric_eigenvalues(moments.covariance);
  const double prior_share = dynamics.beta() * precision * variances.maxCoeff();
  const bool poor = certificate.upper.whitened > 0.3;
  if (prior_share > (poor ? 1e-6 : 0.05) && variances[0] > 1e-12 * variances.maxCoeff()) {
    // A regression's enclosure needs no estimate to guide it, and is never replaced by one.
    const Vector zero = Vector::Zero(model.dimension());
    const Expectations none{zero, zero.asDiagonal(), zero, INFINITY};
    improve_by_constants(dynamics, Gaussian(moments.mean, moments.covariance), none, ranks,
                         certificate);
  }
  if (!poor) return;
  const double bound = independent_coupling_bound(dynamics, moments, dynamics.constants().center);
  // The Frobenius norm of the factor's inverse is at least the most that whitening stretches.
  const double stretch =
      Whitening(factor).largest_norm(Matrix::Identity(factor.rows(), factor.rows()));
  const double gap = whitened_gap(factor, moments.covariance);
  certificate.improve({bound, gap < 1 ? bound * stretch / (1 - gap) : INFINITY},
                      "the independent coupling");
}

Certificate certify_rows(const Dynamics& dynamics, const Regression& model, const Moments& moments,
                         const FactoredGaussian& law, const Matrix& contrasts, double known,
                         const Communicator& ranks) {
  const Index size = model.dimension();
  Matrix levers(size, size + contrasts.rows());
  levers.leftCols(size) = law.factor.transpose();
  if (contrasts.rows() > 0) {
    levers.rightCols(contrasts.rows()) = cross_product(law.factor, contrasts.transpose());
  }
  const StoredCovariance stored(law.factor, moments.covariance);
  Certificate certificate = certify_regression(model, dynamics.beta(), law, levers,
                                               stored.whitened_for_factor(known), ranks);
  certificate.upper = stored.upper(certificate.upper);
  stored.lower(certificate);
  // Rounding a covariance can change its narrow axes a good deal, but no coordinate's own variance.
  const MarginalMoments marginals(moments, contrasts);
  const Vector moved = (levers.colwise().norm().transpose() - marginals.sds).cwiseAbs() +
                       rounding_of(size + 4) * marginals.sds + marginals.rounding;
  certificate.margins.upper += moved;
  certificate.margins.mean_upper += marginals.rounding;
  improve_by_prior(dynamics, model, moments, law.factor, ranks, certificate);
  return certificate;
}

/// For the Gaussian with these moments, of whose covariance `factor` is a factor to rounding.
/// `known` is any bound on its whitened W2.
Certificate certify_moments(const Dynamics& dynamics, const Moments& moments, const Matrix& factor,
                            const Matrix& contrasts, double known, const Communicator& ranks) {
  const DataModel* model = DataModel::of(dynamics.potential());
  if (model == nullptr) {
    return certify_any_potential(dynamics, Gaussian(moments.mean, moments.covariance), ranks);
  }
  const FactoredGaussian law = along_principal_axes({moments.mean, factor});
  if (const Regression* regression = model->regression()) {
    return certify_rows(dynamics, *regression, moments, law, contrasts, known, ranks);
  }
  constexpr Index widest_by_quadrature = 6;
  Certificate certificate =
      model->dimension() > widest_by_quadrature
          ? estimate_wide_model(*model, dynamics.beta(), law, ranks)
          : certify_any_potential(dynamics, Gaussian(moments.mean, moments.covariance), ranks);
  if (std::isinf(certificate.upper.euclidean)) {
    certificate.reason =
        fmt::format("a regression with {} need not be log-concave",
                    model->prior().is_normal_or_flat() ? "an unknown sigma" : "Student-t priors");
  }
  return certificate;
}

/// W2 between two Gaussians in the coordinates that whiten the first, and the most that those
/// stretch the coordinates that whiten the second.
struct WhitenedApart {
  Interval distance;
  double stretch;
};

WhitenedApart whitened_apart(const FactoredGaussian& first, const FactoredGaussian& second) {
  const Index size = first.mean.size();
  const Whitening whitening(first.factor);
  const Vector shift = second.mean - first.mean;
  const FactoredGaussian seen{whitening.inverse() * shift,
                              matrix_product(whitening.inverse(), second.factor)};
  const double error = (whitening.defect() + rounding_of(size + 1)) *
                       (whitening.largest_norm(shift) + whitening.largest_norm(second.factor));
  if (!std::isfinite(error)) return {{0, INFINITY}, INFINITY};
  const Interval apart = enclose_distance({Vector::Zero(size), Matrix::Identity(size, size)}, seen);
  return {{apart.lo - error, apart.hi + error}, stretch_bound(seen.factor) + error};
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
  Certificate certificate =
      certify_moments(dynamics, moments, law.factor, contrasts, INFINITY, ranks);
  bound_margins_by_distance(moments, contrasts, certificate);
  return certificate;
}

Certificate certify_beside(const Dynamics& dynamics, const Gaussian& law,
                           const FactoredGaussian& optimum, const Certificate& of_optimum,
                           const Communicator& ranks, const Matrix& contrasts) {
  const FactoredGaussian given{law.mean(), smooth_factor(law)};
  const Matrix optimal_covariance = optimum.moments().covariance;
  const StoredCovariance optimal(optimum.factor, optimal_covariance);
  const Interval apart = enclose_distance(given, optimum);
  const WhitenedApart whitened = whitened_apart(given, optimum);
  const Distances beyond{optimal.euclidean_for_factor(of_optimum.upper.euclidean),
                         whitened.stretch * optimal.whitened_for_factor(of_optimum.upper.whitened)};
  const StoredCovariance stored(given.factor, law.covariance());
  const Distances through =
      stored.upper({apart.hi + beyond.euclidean, whitened.distance.hi + beyond.whitened});

  Certificate certificate;
  try {
    certificate =
        certify_moments(dynamics, law.moments(), given.factor, contrasts, through.whitened, ranks);
  } catch (const ComputeError&) {
    // Its own expectations overflow, which leaves the way through the optimum.
    certificate.reason = of_optimum.reason;
  }
  certificate.improve(through, "its distance to the optimum");
  Certificate by_optimum{.lower = apart.lo - beyond.euclidean,
                         .lower_whitened = whitened.distance.lo - beyond.whitened};
  stored.lower(by_optimum);
  certificate.lower = std::max(certificate.lower, by_optimum.lower);
  certificate.lower_whitened = std::max(certificate.lower_whitened, by_optimum.lower_whitened);
  certificate.estimate =
      estimate_beside(of_optimum.estimate, {apart.hi, whitened.distance.hi}, whitened.stretch);
  certificate.declared = of_optimum.declared;
  certificate.enclosed = certificate.enclosed && of_optimum.enclosed;
  bound_margins_by_distance(law.moments(), contrasts, certificate);
  bound_margins_through({law.moments(), contrasts}, {{optimum.mean, optimal_covariance}, contrasts},
                        of_optimum.margins, certificate.margins);
  return certificate;
}

double certificate_bytes(const Dynamics& dynamics) {
  const auto size = static_cast<double>(dynamics.dimension());
  const Regression* model = dynamics.regression();
  const double matrices = DataModel::of(dynamics.potential()) != nullptr ? 45 : 120;
  return sizeof(double) * matrices * size * size +
         (model != nullptr ? regression_certificate_bytes(*model) : 0);
}

}  // namespace gaussgap
