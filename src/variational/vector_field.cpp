#include "variational/vector_field.hpp"

#include <cmath>
#include <limits>

#include "gaussian/gaussian_integral.hpp"
#include "parallel/vector_math.hpp"
#include "variational/hermite_basis.hpp"
#include "variational/ridge.hpp"
#include "variational/rule_fit.hpp"
#include "variational/squared_quadratic.hpp"

namespace gaussgap {
namespace {

GAUSSGAP_VECTORISED void multiply_columns(const double* first, const double* second, Index count,
                                          double* products) {
#pragma omp simd
  for (Index p = 0; p < count; ++p) products[p] = first[p] * second[p];
}

/// Integrates what a rough fit by a few nodes leaves over. Squaring that, and not the field, keeps
/// the digits of a small residual.
class AdaptiveFit {
 public:
  /// `factor` has one column an axis of integration. `rounding` is that of a point, in standard
  /// deviations.
  AdaptiveFit(const VectorField& field, const Vector& mean, const Matrix& factor,
              const FitRequest& request, double rounding)
      : field_(field),
        mean_(mean),
        factor_(factor),
        request_(request),
        rounding_(rounding),
        outputs_(mean.size()),
        axes_(factor.cols()),
        basis_(HermiteBasis::get(axes_, request.residual ? request.hermite_order : 1)),
        moments_(1 + axes_ + basis_.size()),
        rough_(fit_by_rule(field, mean, factor, gauss_hermite(axes_ <= 2 ? 6 : 4, axes_),
                           {.residual = true})) {}

  FieldFit run() const {
    IntegralOptions options = tolerances();
    if (field_.tip && axes_ == outputs_) {
      options.focus = [this] { return Vector(solve(factor_, field_.tip() - mean_)); };
    }
    return assemble(standard_normal_integral(
        axes_, options.absolute.size(),
        [this](const PointsIn& nodes, const MatrixOut& values) { evaluate(nodes, values); },
        options));
  }

 private:
  // The components are r times 1, each z_j and each Hermite polynomial; then r_i r_j for j <= i.
  Index product(Index i, Index j) const { return outputs_ * moments_ + i * (i + 1) / 2 + j; }

  void evaluate(const PointsIn& nodes, MatrixOut values) const {
    field_.at_nodes(nodes, mean_, factor_, values.leftCols(outputs_));
    add_placed_nodes(nodes, rough_.mean, rough_.slope, -1, values.leftCols(outputs_));
    const Matrix polynomials = basis_.size() > 0 ? basis_.evaluate(nodes) : Matrix();
    for (Index i = 0; i < outputs_; ++i) {
      const auto times = [&](const double* other, Index component) {
        multiply_columns(&values(0, i), other, values.rows(), &values(0, component));
      };
      for (Index j = 0; j < axes_; ++j) times(nodes.col(j).data(), (1 + j) * outputs_ + i);
      for (Index k = 0; k < basis_.size(); ++k)
        times(&polynomials(0, k), (1 + axes_ + k) * outputs_ + i);
      for (Index j = 0; request_.residual && j <= i; ++j) times(&values(0, j), product(i, j));
    }
  }

  IntegralOptions tolerances() const {
    // An estimate is about right at a jump on a line. In more dimensions it adds up many lines'
    // errors, which largely cancel, and each further digit is dear.
    const double scale = axes_ > 2 ? 20 : !field_.regularity.kinks ? 1 : axes_ == 2 ? 3 : 0.2;
    const double tolerance = scale * request_.tolerance;
    const Vector size = rough_.residual.diagonal().cwiseSqrt();
    Vector spread = rough_.slope.rowwise().norm() + size;
    if (request_.company.size() > 0) spread += request_.company;
    constexpr double epsilon = 16 * std::numeric_limits<double>::epsilon();
    const Vector noise = epsilon * (rough_.mean.cwiseAbs().array() + spread.maxCoeff()).matrix() +
                         8 * rounding_ * spread;

    IntegralOptions options{tolerance, Vector(product(request_.residual ? outputs_ : 0, 0)),
                            field_.regularity.kinks};
    for (Index k = 0; k < moments_; ++k) {
      options.absolute.segment(k * outputs_, outputs_) =
          (k > axes_ ? 10 : 1) * (tolerance * (spread + 1e-4 * rough_.mean.cwiseAbs()) + noise);
    }
    const Vector least = size + 1e-3 * spread + noise;
    for (Index i = 0; request_.residual && i < outputs_; ++i) {
      for (Index j = 0; j <= i; ++j) {
        options.absolute[product(i, j)] =
            5 * tolerance * least[i] * least[j] + noise[i] * least[j] + noise[j] * least[i];
      }
    }
    return options;
  }

  FieldFit assemble(const Integral& integral) const {
    const Eigen::Map<const Matrix> moments(integral.value.data(), outputs_, moments_);
    const Eigen::Map<const Matrix> errors(integral.error.data(), outputs_, moments_);
    const Matrix correction = moments.leftCols(1 + axes_);
    FieldFit fit;
    fit.mean = rough_.mean + correction.col(0);
    fit.slope = rough_.slope + correction.rightCols(axes_);
    fit.fit_error = errors.leftCols(1 + axes_).norm();
    fit.converged = integral.converged;
    if (!request_.residual) return fit;

    fit.hermite = moments.rightCols(basis_.size()).transpose();
    fit.hermite_error = errors.rightCols(basis_.size()).norm();
    fit.residual.resize(outputs_, outputs_);
    fit.residual_error.resize(outputs_, outputs_);
    for (Index i = 0; i < outputs_; ++i) {
      for (Index j = 0; j <= i; ++j) {
        fit.residual(i, j) = fit.residual(j, i) =
            integral.value[product(i, j)] - correction.row(i).dot(correction.row(j));
        fit.residual_error(i, j) = fit.residual_error(j, i) =
            integral.error[product(i, j)] +
            correction.row(i).norm() * errors.row(j).head(1 + axes_).norm() +
            correction.row(j).norm() * errors.row(i).head(1 + axes_).norm();
      }
    }
    return fit;
  }

  const VectorField& field_;
  const Vector& mean_;
  const Matrix& factor_;
  const FitRequest& request_;
  double rounding_;
  Index outputs_;
  Index axes_;
  const HermiteBasis& basis_;
  Index moments_;
  FieldFit rough_;
};

}  // namespace

void VectorField::at_nodes(const PointsIn& nodes, const Vector& mean, const Matrix& factor,
                           MatrixOut values) const {
  const Matrix points = place_nodes(nodes, mean, factor);
  evaluate(points, values);
  double sum = 0;
  for (Index i = 0; i < values.cols(); ++i) sum += values.col(i).sum();
  if (std::isfinite(sum)) return;
  // The point nearest the mean says the most.
  Index nearest = -1;
  for (Index p = 0; p < points.rows(); ++p) {
    if (values.row(p).allFinite()) continue;
    if (nearest < 0 || nodes.row(p).norm() < nodes.row(nearest).norm()) nearest = p;
  }
  throw NonFiniteField(is_gradient, points.row(std::max<Index>(nearest, 0)).transpose());
}

std::string format_point(const Vector& point) {
  constexpr Index most_shown = 8;
  std::string text;
  for (Index i = 0; i < std::min(point.size(), most_shown); ++i) {
    text += fmt::format("{}{:g}", i == 0 ? "(" : ", ", point[i]);
  }
  return text + (point.size() > most_shown ? ", ...)" : ")");
}

FieldFit fit_field(const VectorField& field, const Vector& mean, const Matrix& factor,
                   const FitRequest& request) {
  const Index dimension = mean.size();
  if (field.is_gradient && field.regularity.degree == 3 && dimension > 8 &&
      request.hermite_order == 1) {
    if (auto fit = fit_squared_quadratic(field, mean, factor, request.residual))
      return std::move(*fit);
  }
  if (const auto degree = field.regularity.degree) {
    const int needed = *degree + (request.residual ? std::max(*degree, request.hermite_order) : 1);
    if (const QuadratureRule* rule = exact_rule(needed, dimension)) {
      return fit_by_rule(field, mean, factor, *rule, request);
    }
  }
  const double rounding = std::numeric_limits<double>::epsilon() *
                          mean.cwiseAbs().cwiseQuotient(factor.rowwise().norm()).maxCoeff();
  if (field.is_gradient && dimension > 1 && request.hermite_order == 1) {
    if (const std::optional<Ridge> ridge = Ridge::find(field, mean, factor, rounding)) {
      const Matrix along = factor * ridge->directions();
      return ridge->widen(AdaptiveFit(field, mean, along, request, rounding).run(), factor);
    }
  }
  if (dimension > most_integral_dimensions) return fit_by_sampling(field, mean, factor, request);
  return AdaptiveFit(field, mean, factor, request, rounding).run();
}

Matrix unwhitened(const Matrix& slope, const Matrix& factor) {
  const Index size = factor.rows();
  if (!factor.isLowerTriangular(0)) return solve(factor.transpose(), slope.transpose()).transpose();
  Matrix result = slope;
  for (Index j = size - 1; j >= 0; --j) {
    for (Index k = j + 1; k < size; ++k) result.col(j) -= factor(k, j) * result.col(k);
    result.col(j) /= factor(j, j);
  }
  return result;
}

}  // namespace gaussgap
