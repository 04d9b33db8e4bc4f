#include "bounds/posterior/certificate.hpp"

#include <algorithm>

#include "bounds/posterior/estimate.hpp"
#include "bounds/posterior/local_curvature.hpp"
#include "bounds/posterior/regression_certificate.hpp"
#include "bounds/stationary_bound.hpp"
#include "gaussian/quadrature_rules.hpp"
#include "parallel/errors.hpp"
#include "variational/optimal_gaussian.hpp"

namespace gaussgap {
namespace {

/// The largest factor by which a matrix stretches a vector.
double largest_stretch(const Matrix& matrix) {
  return std::sqrt(symmetric_eigenvalues(matrix * Matrix(matrix.transpose())).maxCoeff());
}

/// The same law, with orthogonal columns in its factor.
FactoredGaussian along_principal_axes(const FactoredGaussian& law) {
  return {law.mean,
          law.factor * symmetric_eigen(Matrix(law.factor.transpose()) * law.factor).vectors};
}

/// The theorem with the curvature that holds everywhere. Beyond its mean, the Hessian's part of
/// order j has j + 1 times the mean square of the gradient's of order j + 1, so the gradient's
/// residual covers it, also at kinks.
double whitened_bound_from_alpha(const Gaussian& law, const Expectations& field, double alpha,
                                 double beta) {
  const Vector& variances = law.principal().values;
  const WhitenedFit fit = whiten(field, law.factor(), beta);
  const double mean_misfit =
      (fit.hessian - Matrix::Identity(law.dimension(), law.dimension())).norm() + fit.error;
  const double residual = beta * (std::sqrt(variances.dot(field.residual_squares)) +
                                  std::sqrt(variances.maxCoeff()) * field.residual_error);
  return bound_from_global_curvature(
      {fit.gradient.norm() + fit.error, mean_misfit * mean_misfit + residual * residual / 2},
      beta * alpha * variances[0]);
}

/// By the independent coupling, since E <grad V(X), X - m> = d / beta under the target. It needs no
/// quadrature.
double bound_from_gradient_at_mean(const Dynamics& dynamics, const Gaussian& law, double alpha) {
  Matrix slope(1, law.dimension());
  dynamics.potential()->gradient(Matrix(law.mean().transpose()), slope);
  const double half = slope.norm() / (2 * alpha);
  const double reach = half + std::sqrt(half * half + static_cast<double>(law.dimension()) /
                                                          (alpha * dynamics.beta()));
  return std::hypot(reach, std::sqrt(law.covariance().trace()));
}

/// Adds the bounds that rest on constants which hold on all of R^d.
void improve_by_constants(const Dynamics& dynamics, const Gaussian& law, const Expectations& field,
                          Certificate& certificate) {
  const Constants& constants = dynamics.constants();
  const Vector sds = law.principal().values.cwiseSqrt();
  const auto improve = [&](double euclidean, const std::string& argument) {
    certificate.improve({euclidean, euclidean / sds[0]}, argument);
  };
  improve(stationary_bound(law, field, dynamics), "the flow's bounds at rest");
  if (const double alpha = constants.alpha.value_or(0); alpha > 0) {
    improve(bound_from_gradient_at_mean(dynamics, law, alpha), "the independent coupling");
    if (!field.statistical) {
      const double whitened = whitened_bound_from_alpha(law, field, alpha, dynamics.beta());
      certificate.improve({whitened * sds.maxCoeff(), whitened}, "the least curvature alpha");
    }
  }
  certificate.declared = constants.declared;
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
  improve_by_constants(dynamics, law, field, certificate);
  return certificate;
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
                    const Communicator& ranks) {
  const Moments moments = law.moments();
  const auto* regression = dynamic_cast<const Regression*>(dynamics.potential());
  if (regression == nullptr) {
    return certify_any_potential(dynamics, Gaussian(moments.mean, moments.covariance), ranks);
  }
  Certificate certificate =
      certify_regression(*regression, dynamics.beta(), along_principal_axes(law), ranks);
  // The prior's curvature alone can compete only where it matters or that bound is poor, and only
  // a covariance that rounding leaves definite has principal axes.
  const Vector variances = symmetric_eigenvalues(moments.covariance);
  const double prior_share = dynamics.beta() * regression->prior_precision() * variances.maxCoeff();
  const bool poor = certificate.upper.whitened > 0.3;
  if (prior_share > (poor ? 1e-6 : 0.05) && variances[0] > 1e-12 * variances.maxCoeff()) {
    const Gaussian gaussian(moments.mean, moments.covariance);
    improve_by_constants(dynamics, gaussian, accurate_expectations(dynamics, gaussian, ranks),
                         certificate);
  }
  return certificate;
}

Certificate certify_beside(const Dynamics& dynamics, const Gaussian& law,
                           const FactoredGaussian& optimum, const Certificate& of_optimum,
                           const Communicator& ranks) {
  const Index size = law.dimension();
  const Matrix factor = smooth_factor(law);
  Certificate certificate;
  try {
    certificate = certify(dynamics, {law.mean(), factor}, ranks);
  } catch (const ComputeError&) {
    // Its own expectations overflow, which leaves the way through the optimum.
    certificate.reason = of_optimum.reason;
  }

  const FactoredGaussian seen{solve(factor, optimum.mean - law.mean()),
                              solve(factor, optimum.factor)};
  const Distances apart{
      bures_distance(law.moments(), optimum.moments()),
      bures_distance({Vector::Zero(size), Matrix::Identity(size, size)}, seen.moments())};
  const double stretch = largest_stretch(seen.factor);
  certificate.improve({apart.euclidean + of_optimum.upper.euclidean,
                       apart.whitened + stretch * of_optimum.upper.whitened},
                      "its distance to the optimal Gaussian");
  certificate.lower = std::max(0.0, apart.euclidean - of_optimum.upper.euclidean);
  // To first order the target's offset from the optimum is orthogonal to every other Gaussian's.
  certificate.estimate = {std::hypot(apart.euclidean, of_optimum.estimate.euclidean),
                          std::hypot(apart.whitened, stretch * of_optimum.estimate.whitened)};
  certificate.declared = of_optimum.declared;
  return certificate;
}

// A coordinate is a map with the Lipschitz constant 1, or its standard deviation if whitened, and
// Gelbrich's bound holds for its two laws.
Vector marginal_errors(const Moments& law, const Distances& upper) {
  return (upper.whitened * law.covariance.diagonal().cwiseSqrt()).cwiseMin(upper.euclidean);
}

}  // namespace gaussgap
