#include "bounds/posterior/constants_certificate.hpp"

#include <cmath>
#include <optional>
#include <vector>

#include "bounds/posterior/local_curvature.hpp"
#include "bounds/stationary_bound.hpp"
#include "expectations/enclosed/field_encloser.hpp"
#include "formula/proof/enclosure.hpp"
#include "gaussian/matrix_bounds.hpp"
#include "target/regression/regression.hpp"
#include "variational/kl_descent.hpp"

namespace gaussgap {
namespace {

/// A law's principal axes, as rounding leaves them.
struct Axes {
  explicit Axes(const Gaussian& law) : factor(law.factor()) {
    const Whitening whitening(factor);
    gap = whitening.gap_to(law.covariance(), Matrix::Zero(factor.rows(), factor.rows()));
    largest_sd = (1 + gap) * stretch_bound(factor);
    if (gap < 1)
      least_sd = (1 - gap) * (1 - whitening.defect()) / stretch_bound(whitening.inverse());
  }

  Matrix factor;
  double gap = 0;  ///< the law has a factor of factor (I + E), with |E| no larger
  double least_sd = 0;
  double largest_sd = 0;
};

/// The theorem with the curvature that holds everywhere. Beyond its mean, the Hessian's part of
/// order j has j + 1 times the mean square of the gradient's of order j + 1, so the gradient's
/// residual covers it, also at kinks.
double whitened_bound_from_alpha(const Gaussian& law, const Axes& axes, const Expectations& field,
                                 double alpha, double beta) {
  const Index size = law.dimension();
  const WhitenedFit fit = whiten(field, axes.factor, beta);
  const double rounding = rounding_of(size * (size + 2) + 8);
  const double widening = 1 + 3 * axes.gap + rounding;  // at least (1 + gap)^2
  const Matrix sizes = axes.factor.cwiseAbs().transpose();
  const double fit_error = beta * axes.largest_sd * field.fit_error;
  const double gradient =
      fit.gradient.norm() + fit_error + rounding * beta * (sizes * field.mean.cwiseAbs()).norm();
  const double mean_misfit =
      (fit.hessian - Matrix::Identity(size, size)).norm() + fit_error + 3 * axes.gap +
      rounding * beta *
          (Matrix(sizes * Matrix(field.slope.cwiseAbs())) * Matrix(sizes.transpose())).norm();
  const double residual = beta * (std::sqrt(law.principal().values.dot(field.residual_squares)) +
                                  axes.largest_sd * field.residual_error);
  return bound_from_global_curvature(
      {widening * gradient,
       widening * widening * (mean_misfit * mean_misfit + residual * residual / 2)},
      (1 - rounding) * beta * alpha * axes.least_sd * axes.least_sd);
}

/// At least |grad V|, unless V is known only by its values in floating point.
double gradient_bound(const Dynamics& dynamics, const Vector& point) {
  const Index size = point.size();
  if (const auto* regression = dynamics.regression()) {
    return regression->gradient_bound({point, Matrix::Identity(size, size)});
  }
  Matrix slope(1, size);
  if (const Formula* drift = dynamics.drift_formula()) {
    std::vector<Interval> box(size + 1, Interval::point(0));
    for (Index i = 0; i < size; ++i) box[i] = Interval::point(point[i]);
    proof::Enclosure enclosure(drift->expressions().graph, drift->expressions().roots);
    enclosure.evaluate(box);
    for (Index i = 0; i < size; ++i) slope(i) = enclosure[i].magnitude();
  } else {
    dynamics.potential()->gradient(Matrix(point.transpose()), slope);
  }
  return slope.norm();
}

}  // namespace

// E <grad V(X), X - centre> = d / beta under the target.
double independent_coupling_bound(const Dynamics& dynamics, const Moments& law,
                                  const Vector& centre) {
  const double alpha = dynamics.constants().alpha.value_or(0);
  if (alpha <= 0) return INFINITY;
  const double half = gradient_bound(dynamics, centre) / (2 * alpha);
  const double reach = half + std::sqrt(half * half + static_cast<double>(centre.size()) /
                                                          (alpha * dynamics.beta()));
  return (1 + rounding_of(centre.size() + 8)) *
         std::hypot(reach + (law.mean - centre).norm(), std::sqrt(law.covariance.trace()));
}

void improve_by_constants(const Dynamics& dynamics, const Gaussian& law,
                          const Expectations& estimated, const Communicator& ranks,
                          Certificate& certificate) {
  const Constants& constants = dynamics.constants();
  const Axes axes(law);
  // With no curvature only the moment bound is left, and that needs no integrals.
  const bool needs_integrals = (constants.alpha || constants.profile) && axes.gap < 1;
  const std::optional<Expectations> enclosed =
      needs_integrals ? enclosed_expectations(dynamics, law, estimated, ranks) : std::nullopt;
  Expectations field = enclosed.value_or(estimated);
  if (!needs_integrals || !std::isfinite(field.fit_error + field.residual_squares.sum())) {
    field.statistical = true;  // which keeps it out of every bound
  }
  certificate.enclosed = enclosed || field.statistical;
  certificate.declared = constants.declared;

  const auto improve = [&](double euclidean, const std::string& argument) {
    certificate.improve({euclidean, euclidean / axes.least_sd}, argument);
  };
  improve(stationary_bound(law, field, dynamics), "the flow's bounds at rest");
  improve(independent_coupling_bound(dynamics, law.moments(), law.mean()),
          "the independent coupling");
  if (const double alpha = constants.alpha.value_or(0); alpha > 0 && !field.statistical) {
    const double whitened = whitened_bound_from_alpha(law, axes, field, alpha, dynamics.beta());
    certificate.improve({whitened * axes.largest_sd, whitened}, "the least curvature alpha");
  }
}

}  // namespace gaussgap
