#include "expectations/estimated/vector_field.hpp"

#include <cmath>
#include <limits>

#include "expectations/estimated/guided_integral.hpp"
#include "expectations/estimated/rule_fit.hpp"
#include "gaussian/hermite_basis.hpp"
#include "gaussian/quadrature/gaussian_integral.hpp"
#include "numerics/simd/vector_math.hpp"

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
  AdaptiveFit(const VectorField& field, const Vector& mean, const Matrix& factor,
              const FitRequest& request)
      : field_(field),
        mean_(mean),
        factor_(factor),
        request_(request),
        dimension_(mean.size()),
        basis_(HermiteBasis::get(dimension_, request.residual ? request.hermite_order : 1)),
        moments_(1 + dimension_ + basis_.size()),
        rough_(fit_by_rule(field, mean, factor, gauss_hermite(dimension_ <= 2 ? 6 : 4, dimension_),
                           {.residual = true})) {}

  FieldFit run() const {
    IntegralOptions options = tolerances();
    if (field_.tip) {
      options.focus = [this] { return Vector(solve(factor_, field_.tip() - mean_)); };
    }
    const std::vector<Feature> features = field_.features != nullptr
                                              ? field_.features->under(mean_, factor_, field_.time)
                                              : std::vector<Feature>();
    std::optional<FieldFit> by_parts;
    if (field_.potential && dimension_ > 2 && features.empty()) by_parts = from_potential(options);
    if (by_parts && !request_.residual) return *by_parts;
    FieldFit fit = assemble(guided_integral(
        dimension_,
        [this](const PointsIn& nodes, const MatrixOut& values) { evaluate(nodes, values); },
        options, features));
    if (by_parts) fit.take_affine_part_if_better(*by_parts);
    return fit;
  }

 private:
  /// The mean and the slope by parts, as E V z and E V (z z' - I). Across a surface V only bends
  /// where its gradient jumps, which gains a fixed rule two digits. Nothing if rounding would lose
  /// them again.
  std::optional<FieldFit> from_potential(IntegralOptions options) const {
    const Vector pull = factor_.transpose() * rough_.mean;
    const Matrix bend = symmetric_part(factor_.transpose() * rough_.slope);
    Vector level(1);
    field_.potential(mean_.transpose(), level);
    const Matrix to_x = solve(factor_.transpose(), Matrix::Identity(dimension_, dimension_));
    const double rounding = 4 * std::numeric_limits<double>::epsilon() * to_x.norm() *
                            (std::abs(level[0]) + rough_.mean.cwiseAbs().dot(mean_.cwiseAbs()));
    const double allowed = options.absolute.head(dimension_).norm();
    if (!(rounding < 10 * allowed)) return std::nullopt;

    const auto evaluate = [&](const PointsIn& nodes, MatrixOut values) {
      Vector rest(nodes.rows());
      field_.potential(place_nodes(nodes, mean_, factor_), rest);
      const Matrix half_slopes = place_nodes(nodes, pull, bend / 2);
      rest.array() -= level[0];
      for (Index i = 0; i < dimension_; ++i) rest -= half_slopes.col(i).cwiseProduct(nodes.col(i));
      for (Index i = 0, c = dimension_; i < dimension_; ++i) {
        values.col(i) = rest.cwiseProduct(nodes.col(i));
        for (Index j = 0; j <= i; ++j) values.col(c++) = values.col(i).cwiseProduct(nodes.col(j));
        values.col(c - 1) -= rest;
      }
    };
    options.absolute.setConstant(dimension_ * (dimension_ + 3) / 2, allowed / to_x.norm());
    const Integral integral =
        standard_normal_integral(dimension_, options.absolute.size(), evaluate, options);
    if (!integral.value.allFinite()) return std::nullopt;
    const Moments change = unpack_by_rows(integral.value);
    const Moments error = unpack_by_rows(integral.error);
    FieldFit fit;
    fit.mean = to_x * (pull + change.mean);
    fit.slope = to_x * (bend + change.covariance);
    fit.fit_error = rounding + std::hypot((to_x.cwiseAbs() * error.mean).norm(),
                                          (to_x.cwiseAbs() * error.covariance).norm());
    fit.converged = integral.converged;
    return fit;
  }

  Moments unpack_by_rows(const Vector& packed) const {
    Moments moments{packed.head(dimension_), Matrix(dimension_, dimension_)};
    for (Index i = 0, c = dimension_; i < dimension_; ++i) {
      for (Index j = 0; j <= i; ++j)
        moments.covariance(i, j) = moments.covariance(j, i) = packed[c++];
    }
    return moments;
  }

  // The components are r times 1, each z_j and each Hermite polynomial; then r_i r_j for j <= i.
  Index product(Index i, Index j) const { return dimension_ * moments_ + i * (i + 1) / 2 + j; }

  void evaluate(const PointsIn& nodes, MatrixOut values) const {
    field_.at_nodes(nodes, mean_, factor_, values.leftCols(dimension_));
    add_placed_nodes(nodes, rough_.mean, rough_.slope, -1, values.leftCols(dimension_));
    const Matrix polynomials = basis_.size() > 0 ? basis_.evaluate(nodes) : Matrix();
    for (Index i = 0; i < dimension_; ++i) {
      const auto times = [&](const double* other, Index component) {
        multiply_columns(&values(0, i), other, values.rows(), &values(0, component));
      };
      for (Index j = 0; j < dimension_; ++j) times(nodes.col(j).data(), (1 + j) * dimension_ + i);
      for (Index k = 0; k < basis_.size(); ++k) {
        times(&polynomials(0, k), (1 + dimension_ + k) * dimension_ + i);
      }
      for (Index j = 0; request_.residual && j <= i; ++j) times(&values(0, j), product(i, j));
    }
  }

  IntegralOptions tolerances() const {
    // An estimate is about right at a jump on a line. In more dimensions it adds up many lines'
    // errors, which largely cancel, and each further digit is dear.
    const double scale = dimension_ > 2             ? 20
                         : !field_.regularity.kinks ? 1
                         : dimension_ == 2          ? 3
                                                    : 0.2;
    const double tolerance = scale * request_.tolerance;
    const Vector size = rough_.residual.diagonal().cwiseSqrt();
    Vector spread = rough_.slope.rowwise().norm() + size;
    if (request_.other_spreads.size() > 0) spread += request_.other_spreads;
    constexpr double epsilon = 16 * std::numeric_limits<double>::epsilon();
    const double remoteness = mean_.cwiseAbs().cwiseQuotient(factor_.rowwise().norm()).maxCoeff();
    const Vector noise = epsilon * (rough_.mean.cwiseAbs().array() + spread.maxCoeff()).matrix() +
                         0.5 * epsilon * remoteness * spread;

    IntegralOptions options{tolerance, Vector(product(request_.residual ? dimension_ : 0, 0)),
                            field_.regularity.kinks};
    for (Index k = 0; k < moments_; ++k) {
      options.absolute.segment(k * dimension_, dimension_) =
          (k > dimension_ ? 10 : 1) *
          (tolerance * (spread + 1e-4 * rough_.mean.cwiseAbs()) + noise);
    }
    const Vector least = size + 1e-3 * spread + noise;
    for (Index i = 0; request_.residual && i < dimension_; ++i) {
      for (Index j = 0; j <= i; ++j) {
        options.absolute[product(i, j)] =
            5 * tolerance * least[i] * least[j] + noise[i] * least[j] + noise[j] * least[i];
      }
    }
    return options;
  }

  FieldFit assemble(const Integral& integral) const {
    const Eigen::Map<const Matrix> moments(integral.value.data(), dimension_, moments_);
    const Eigen::Map<const Matrix> errors(integral.error.data(), dimension_, moments_);
    const Matrix correction = moments.leftCols(1 + dimension_);
    FieldFit fit;
    fit.mean = rough_.mean + correction.col(0);
    fit.slope = rough_.slope + correction.rightCols(dimension_);
    fit.fit_error = errors.leftCols(1 + dimension_).norm();
    fit.converged = integral.converged;
    if (!request_.residual) return fit;

    fit.hermite = moments.rightCols(basis_.size()).transpose();
    fit.hermite_error = errors.rightCols(basis_.size()).norm();
    fit.residual.resize(dimension_, dimension_);
    fit.residual_error.resize(dimension_, dimension_);
    for (Index i = 0; i < dimension_; ++i) {
      for (Index j = 0; j <= i; ++j) {
        fit.residual(i, j) = fit.residual(j, i) =
            integral.value[product(i, j)] - correction.row(i).dot(correction.row(j));
        fit.residual_error(i, j) = fit.residual_error(j, i) =
            integral.error[product(i, j)] +
            correction.row(i).norm() * errors.row(j).head(1 + dimension_).norm() +
            correction.row(j).norm() * errors.row(i).head(1 + dimension_).norm();
      }
    }
    return fit;
  }

  const VectorField& field_;
  const Vector& mean_;
  const Matrix& factor_;
  const FitRequest& request_;
  Index dimension_;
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

FieldFit fit_field(const VectorField& field, const Vector& mean, const Matrix& factor,
                   const FitRequest& request) {
  const Index dimension = mean.size();
  if (const auto degree = field.regularity.degree) {
    const int needed = *degree + (request.residual ? std::max(*degree, request.hermite_order) : 1);
    if (const QuadratureRule* rule = exact_rule(needed, dimension)) {
      return fit_by_rule(field, mean, factor, *rule, request);
    }
  }
  if (dimension > most_integral_dimensions) return fit_by_sampling(field, mean, factor, request);
  return AdaptiveFit(field, mean, factor, request).run();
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
