#include "expectations/estimated/expectations.hpp"

#include <cmath>

#include "expectations/estimated/rule_fit.hpp"
#include "expectations/estimated/term_sum.hpp"
#include "gaussian/quadrature/gaussian_integral.hpp"
#include "target/formula_potential.hpp"
#include "target/formula_terms.hpp"

namespace gaussgap {
namespace {

/// grad V, or minus the drift at this time.
VectorField field_of(const Dynamics& dynamics, double time) {
  if (const Potential* potential = dynamics.drift_potential()) {
    return {[potential](const PointsIn& points, const MatrixOut& values) {
              potential->gradient(points, values);
            },
            dynamics.regularity(), true};
  }
  return {[&dynamics, time](const PointsIn& points, MatrixOut values) {
            dynamics.drift(points, time, values);
            values = -values;
          },
          dynamics.regularity(), false};
}

/// The mean of a field over the segment from -half to +half about each point. Bisection follows the
/// larger change, so a jump within the segment is located and the mean is continuous.
VectorField smeared(const VectorField& field, const Vector& half) {
  const auto evaluate = [field, half](const PointsIn& points, MatrixOut means) {
    Matrix starts = points.rowwise() - half.transpose();
    Matrix left(points.rows(), points.cols());
    Matrix right(points.rows(), points.cols());
    Matrix middle(points.rows(), points.cols());
    field.evaluate(starts, left);
    field.evaluate(Matrix(points.rowwise() + half.transpose()), right);
    means.setZero();
    double share = 1;
    for (; share > 1e-9; share /= 2) {
      const Matrix centres = starts.rowwise() + share * half.transpose();
      field.evaluate(centres, middle);
      for (Index p = 0; p < points.rows(); ++p) {
        const bool in_left = (middle.row(p) - left.row(p)).squaredNorm() >
                             (right.row(p) - middle.row(p)).squaredNorm();
        Matrix& outer = in_left ? right : left;
        means.row(p) += share / 4 * (outer.row(p) + middle.row(p));
        outer.row(p) = middle.row(p);
        if (!in_left) starts.row(p) = centres.row(p);
      }
    }
    means += share / 2 * (left + right);
  };
  return {evaluate, {}, field.is_gradient};
}

/// The symmetric matrix that moves the covariance as `slope` does. It is the nearest one in the
/// norm of fit_error, which the plain symmetric part is not when the variances differ much.
Matrix symmetrised_slope(const Matrix& slope, const SymmetricEigen& principal) {
  const Matrix& axes = principal.vectors;
  const Vector& variances = principal.values;
  if (slope == slope.transpose() || variances.maxCoeff() < 4 * variances[0]) {
    return symmetric_part(slope);
  }
  Matrix skew = 0.5 * (slope - slope.transpose());
  skew = axes.transpose() * skew * axes;
  for (Index j = 0; j < skew.cols(); ++j) {
    for (Index i = 0; i < skew.rows(); ++i) {
      skew(i, j) *= (variances[j] - variances[i]) / (variances[j] + variances[i]);
    }
  }
  return symmetric_part(slope + axes * skew * axes.transpose());
}

Expectations expectations_from(FieldFit fit, const Gaussian& law, const Matrix& factor) {
  Expectations result;
  result.mean = std::move(fit.mean);
  result.slope = unwhitened(fit.slope, factor);
  result.fit_error = fit.fit_error;
  result.statistical = fit.statistical;
  result.converged = fit.converged;
  if (fit.residual.size() == 0) return result;
  const Matrix& axes = law.principal().vectors;
  // Errors of sampling are independent; the others may all add up.
  const Vector errors =
      fit.statistical
          ? quadratic_forms(2 * fit.residual_error.cwiseAbs2(), axes.cwiseAbs2()).cwiseSqrt().eval()
          : quadratic_forms(fit.residual_error, axes.cwiseAbs());
  set_residual(result, quadratic_forms(fit.residual, axes), errors);
  return result;
}

/// Whether an exact rule for the whole field is too small for splitting it to pay.
bool is_small_polynomial(const Dynamics& dynamics) {
  const std::optional<int> degree = dynamics.regularity().degree;
  return degree && (*degree <= 1 || std::pow(*degree + 1, dynamics.dimension()) <= 300);
}

}  // namespace

class ExpectationSolver::Routes {
 public:
  Routes(const Dynamics& dynamics, Communicator ranks)
      : dynamics_(dynamics), ranks_(std::move(ranks)) {
    const Potential* potential = dynamics.drift_potential();
    const Index dimension = dynamics.dimension();
    const bool adaptive = dimension <= most_integral_dimensions;
    const Formula* formula = potential != nullptr ? potential->formula() : dynamics.drift_formula();
    if (adaptive) {
      features_.emplace(std::vector{formula}, dimension);
      diffusion_features_.emplace(std::vector{dynamics.diffusion_formula()}, dimension);
    }
    if (is_small_polynomial(dynamics)) return;
    const bool splits = formula != nullptr && !dynamics.regularity().degree;
    if (potential == nullptr) {
      auto groups = splits && !adaptive ? groups_of_drift(*formula) : std::vector<SubspaceTerms>();
      if (!groups.empty()) terms_.emplace(std::move(groups), dimension);
      return;
    }
    if (splits && dimension > 2 && take_closed_forms(*formula)) return;
    std::vector<PotentialTerm> terms = potential->terms();
    if (terms.empty() && splits && dimension > 2) {
      terms = split_into_terms(*formula);
      // As one term it may still have a route of its own.
      const std::shared_ptr<const Potential> borrowed(std::shared_ptr<void>(), potential);
      if (terms.empty()) terms = {{Matrix::Identity(dimension, dimension), borrowed}};
    }
    if (!terms.empty()) terms_.emplace(terms, dimension);
  }

  Expectations find(const Gaussian& law, double time, const ExpectationRequest& request) const {
    const Potential* potential = dynamics_.drift_potential();
    if (potential != nullptr) {
      if (auto own = potential->expectations(law, request, ranks_)) return std::move(*own);
    }
    Expectations result =
        terms_ ? by_terms(law, time, request) : of_whole_field(law, time, request);
    if (potential != nullptr) result.slope = symmetrised_slope(result.slope, law.principal());
    // The tails that quadrature leaves out hold a mass whose root is about 1e-9. A residual of
    // exactly 0 would claim that the field is affine there too, and keep every bound at 0.
    if (request.residual && !dynamics_.regularity().degree) {
      result.residual_error += 1e-9 * (result.mean.norm() + field_spread(result, law));
    }
    return result;
  }

  MeanDiffusion diffusion(const Gaussian& law, double time, double tolerance) const {
    const VectorField diagonal{
        .evaluate = [&](const PointsIn& points,
                        const MatrixOut& values) { dynamics_.diffusion(points, time, values); },
        .regularity = {},
        .features = diffusion_features_ ? &*diffusion_features_ : nullptr,
        .time = time};
    const FieldFit fit = fit_field(diagonal, law.mean(), smooth_factor(law), {tolerance});
    if (fit.mean.minCoeff() < 0) throw ComputeError("the diffusion is negative");
    return {fit.mean, fit.fit_error};
  }

 private:
  /// Whether the potential has polynomials times exponentials, in which case it sets terms_.
  bool take_closed_forms(Formula rest) {
    std::optional<ExponentialPolynomial> closed = ExponentialPolynomial::take_from(rest);
    if (!closed) return false;
    const Index dimension = rest.variables();
    std::vector<PotentialTerm> terms = split_into_terms(rest);
    if (terms.empty() && !rest.expressions().graph.support(rest.expressions().roots).empty()) {
      terms = {{Matrix::Identity(dimension, dimension), std::make_shared<FormulaPotential>(rest)}};
    }
    terms_.emplace(terms, dimension, std::move(closed));
    return true;
  }

  Expectations of_whole_field(const Gaussian& law, double time,
                              const ExpectationRequest& request) const {
    const Matrix factor = smooth_factor(law);
    VectorField field = field_of(dynamics_, time);
    field.features = features_ ? &*features_ : nullptr;
    field.time = time;
    if (const Potential* potential = dynamics_.drift_potential()) {
      field.tip = [this, potential] {
        return tip_.find([&](const Vector& point) { return value_at(*potential, point); },
                         potential->dimension());
      };
    }
    return expectations_from(fit_field(field, law.mean(), factor,
                                       {request.tolerance, request.residual, request.samples}),
                             law, factor);
  }

  Expectations by_terms(const Gaussian& law, double time, const ExpectationRequest& request) const {
    TermSum::Result sum = (*terms_)(law, request, time);
    const Index most_direct =
        dynamics_.regularity().kinks || sum.narrow ? 2 : most_integral_dimensions;
    const double square = sum.expectations.residual_squares.sum();
    if (sum.overestimate > 100 * request.tolerance * square && law.dimension() <= most_direct) {
      const Expectations whole = of_whole_field(law, time, request);
      // It may have missed a narrow feature that the term alone shows.
      const double least = std::sqrt(std::max(square - 2 * sum.overestimate, 0.0));
      const double most = std::sqrt(whole.residual_squares.sum()) + whole.residual_error;
      if (whole.converged && most >= least - sum.expectations.residual_error) {
        sum.expectations.residual_squares = whole.residual_squares;
        sum.expectations.residual_error = whole.residual_error;
      }
    }
    return std::move(sum.expectations);
  }

  const Dynamics& dynamics_;
  Communicator ranks_;
  std::optional<TermSum> terms_;
  CachedMinimiser tip_;
  std::optional<NarrowFeatures> features_, diffusion_features_;
};

ExpectationSolver::ExpectationSolver(const Dynamics& dynamics, Communicator ranks)
    : routes_(std::make_unique<Routes>(dynamics, std::move(ranks))) {}
ExpectationSolver::ExpectationSolver(ExpectationSolver&&) noexcept = default;
ExpectationSolver::~ExpectationSolver() = default;

Expectations ExpectationSolver::operator()(const Gaussian& law, double time,
                                           const ExpectationRequest& request) const {
  return routes_->find(law, time, request);
}

MeanDiffusion ExpectationSolver::diffusion(const Gaussian& law, double time,
                                           double tolerance) const {
  return routes_->diffusion(law, time, tolerance);
}

double field_spread(const Expectations& field, const Gaussian& law) {
  const double affine = (field.slope * law.covariance()).cwiseProduct(field.slope).sum();
  return std::sqrt(std::abs(affine) + field.residual_squares.sum());
}

Expectations cubature_expectations(const Dynamics& dynamics, const Gaussian& law, double time,
                                   double smear) {
  const Matrix factor = smooth_factor(law);
  const Index size = law.dimension();
  VectorField field = field_of(dynamics, time);
  if (smear > 0 && field.regularity.kinks) {
    // A direction in no special position, so that it crosses any surface of jumps.
    const Vector direction = Vector::LinSpaced(size, 0, 1.3).array().cos();
    field = smeared(field, smear * factor * direction);
  }
  return expectations_from(fit_by_rule(field, law.mean(), factor, cubature_rule(size), {}), law,
                           factor);
}

}  // namespace gaussgap
