#include "bounds/posterior/hessian_parts.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/activity.hpp"
#include "gaussian/matrix_bounds.hpp"
#include "numerics/algebra/blas.hpp"
#include "numerics/algebra/products.hpp"
#include "numerics/simd/vector_math.hpp"

namespace gaussgap {
namespace {

constexpr Index paired_rows = 384;
/// Beyond this dimension a tensor takes too much memory.
constexpr Index widest_tensor = 400;

/// For one row and a block of others. `sizes` has a column for each order from 1 to 6 and one for
/// the rest, and `metric` the products of the two directions in the metric.
GAUSSGAP_VECTORISED void pair_with_block(const PointsIn& sizes, const std::array<double, 7>& own,
                                         const double* cosines, const double* metric,
                                         double* residual, double* variation, double* squares) {
  static_assert(kept_row_order == 6);
  const double* const a = sizes.data();
  const Index stride = sizes.outerStride();
  const Index count = sizes.rows();
  const std::array<double, 7> b = own;
  double s1 = 0, s2 = 0, s3 = 0, s4 = 0, s5 = 0, s6 = 0, s7 = 0;  // NOLINT(*isolate-declaration)
#pragma omp simd reduction(+ : s1, s2, s3, s4, s5, s6, s7)
  for (Index i = 0; i < count; ++i) {
    const double r = cosines[i];
    const double r2 = r * r;
    const double r4 = r2 * r2;
    const double t1 = a[i] * b[0] * r;
    const double t2 = a[i + stride] * b[1] * r2;
    const double t3 = a[i + 2 * stride] * b[2] * (r2 * r);
    const double t4 = a[i + 3 * stride] * b[3] * r4;
    const double t5 = a[i + 4 * stride] * b[4] * (r4 * r);
    const double t6 = a[i + 5 * stride] * b[5] * (r4 * r2);
    s1 += t1 * r2;
    s2 += t2 * r2;
    s3 += t3 * r2;
    s4 += t4 * r2;
    s5 += t5 * r2;
    s6 += t6 * r2;
    s7 += a[i + 6 * stride] * b[6] * (r4 * r4 * std::abs(r));
    variation[i] = metric[i] * (t1 + t2 + t3 + t4 + t5 + t6);
    residual[i] = r * (t1 * (1. / 2) + t2 * (1. / 3) + t3 * (1. / 4) + t4 * (1. / 5) +
                       t5 * (1. / 6) + t6 * (1. / 7));
  }
  for (const double sum : {s1, s2, s3, s4, s5, s6, s7}) *squares++ += sum;
}

}  // namespace

Vector forms_along(const Matrix& form, const Matrix& units) {
  return matrix_product(form, units).cwiseProduct(units).colwise().sum().cwiseAbs();
}

double greatest_in_metric(const ExpandedRows& rows, const Matrix& sum, const Metric& metric) {
  const Matrix& root = metric.inverse_root;
  const double seen =
      eigenvalue_range(symmetric_part(cross_product(root, matrix_product(sum, root)))).hi;
  const double rounding = rows.rounding * std::pow(metric.stretch, 2) +
                          rounding_of(2 * sum.rows()) * root.squaredNorm();
  return larger_bound(seen + rounding * sum.trace(), row_underflow);
}

HessianParts::Route HessianParts::route_for(Index rows, Index dimension) {
  // In operations: what takes no time to speak of, and what takes some minutes.
  constexpr double negligible = 1.2e9;
  constexpr double too_dear = 2e13;
  constexpr double worth_of_pairs = 6;  // they are tighter, and run faster
  const auto n = static_cast<double>(rows);
  const auto d = static_cast<double>(dimension);
  const double pairs = n * n * (3 * d + 100);
  const double tensor = dimension > widest_tensor ? INFINITY : n * d * d * d / 3;
  if (pairs < std::clamp(worth_of_pairs * tensor, negligible, too_dear)) return Route::pairs;
  return tensor < too_dear ? Route::tensor : Route::none;
}

HessianParts::HessianParts(const ExpandedRows& rows, Route route, const Communicator& ranks)
    : rows_(rows), ranks_(ranks), route_(route) {
  const Index size = rows.dimension();
  const int order = route == Route::pairs ? kept_row_order : route == Route::tensor ? 1 : 0;
  rest_ = rows.form(rows.scales.cwiseProduct(rows.rests_beyond(order)));
  rest_square_ = larger_bound(std::pow(rest_.norm() + rows.rounding * rest_.trace(), 2), 0);
  sums_ = {Vector::Zero(1), Matrix::Zero(size, size), Matrix::Zero(size, size)};
  if (route == Route::pairs) {
    sums_ = sum_over_pairs(nullptr);
    rest_square_ =
        std::fmin(rest_square_, sums_.squares[order] +
                                    10 * rows.rounding * std::pow(rest_.trace(), 2) + sums_.error);
  } else if (route == Route::tensor) {
    third_.emplace(size, 3);
    const Vector sizes = rows.scales.cwiseProduct(rows.series.curvature.col(1));
    for_blocks({0, rows.count()}, cached_rows, [&](Index first, Index count) {
      report_activity("bounding its error");
      third_->add_powers(rows.directions.middleRows(first, count), sizes.segment(first, count));
    });
    third_->sum_over(rows.ranks);
    sums_.variation = third_->contraction();
    sums_.residual = sums_.variation / 2;
    sums_.squares[0] = sums_.variation.trace();
    sums_.error = rounding_of(2 * size * size + 8) * sums_.squares[0];
  }
  squares_.resize(order + 1);
  squares_ << (rows.fit.hessian - Matrix::Identity(size, size)).squaredNorm(),
      sums_.squares.head(order).cwiseAbs();
  // The root of a square errs by at most this.
  errors_ = squares_.unaryExpr([&](double square) {
    return rows.higher_error + std::fmin(sums_.error / std::sqrt(square), std::sqrt(sums_.error));
  });
  errors_[0] = rows.mean_error + rounding_of(size * size) * std::sqrt(squares_[0]);
}

HessianParts::Sums HessianParts::sum_over_pairs(const Matrix* inverse_root) const {
  const Index size = rows_.dimension();
  const Matrix& directions = rows_.directions;
  Matrix sizes(rows_.count(), kept_row_order + 1);
  sizes << rows_.series.curvature.rightCols(kept_row_order), rows_.rests_beyond(kept_row_order);
  scale_rows(sizes, rows_.scales, sizes);
  sizes = sizes.unaryExpr([](double entry) { return std::abs(entry) < 1e-60 ? 0 : entry; });
  const Matrix measured = inverse_root ? matrix_product(directions, *inverse_root) : Matrix();

  Sums sums{Vector::Zero(sizes.cols()), Matrix::Zero(size, size), Matrix::Zero(size, size)};
  const Index blocks = (rows_.count() + paired_rows - 1) / paired_rows;
  Matrix cosines;
  Matrix metric;
  Matrix kernels;
  for_blocks({0, rows_.count()}, paired_rows, [&](Index first, Index count) {
    // Later blocks have more pairs, so the ranks take them in turn.
    if (first / paired_rows % ranks_.size() != ranks_.rank()) return;
    report_activity("bounding its error");
    const Matrix own_directions = directions.middleRows(first, count).transpose();
    const Matrix own_measured =
        inverse_root ? Matrix(measured.middleRows(first, count).transpose()) : Matrix();
    Matrix pulled = Matrix::Zero(size, 2 * count);
    for_blocks({0, first + count}, paired_rows, [&](Index other, Index others) {
      const Matrix block = directions.middleRows(other, others);
      cosines.resize(others, count);
      multiply_rows(block, own_directions, cosines);
      if (inverse_root) {
        metric.resize(others, count);
        multiply_rows(measured.middleRows(other, others), own_measured, metric);
      }
      kernels.resize(others, 2 * count);
      Vector squares = Vector::Zero(sizes.cols());
      for (Index j = 0; j < count; ++j) {
        std::array<double, kept_row_order + 1> own;
        for (Index k = 0; k < sizes.cols(); ++k) {
          own[k] = (other == first ? 1 : 2) * sizes(first + j, k);
        }
        pair_with_block(sizes.middleRows(other, others), own, &cosines(0, j),
                        &(inverse_root ? metric : cosines)(0, j), &kernels(0, j),
                        &kernels(0, count + j), squares.data());
      }
      sums.squares += squares;
      add_cross_products(block, kernels, pulled);
    });
    add_product(pulled.leftCols(count), own_directions, Transposed::right, 1, sums.residual);
    add_product(pulled.rightCols(count), own_directions, Transposed::right, 1, sums.variation);
  });
  ranks_.sum_in_place(as_span(sums.squares));
  for (Matrix* sum : {&sums.residual, &sums.variation}) {
    ranks_.sum_in_place(as_span(*sum));
    *sum = symmetric_part(*sum);
  }
  // A term is a cosine to the power 9 at most, and goes through sums over both of its rows.
  sums.error = rounding_of(12 * size + 2 * rows_.count() + blocks * blocks + ranks_.size() + 30) *
                   std::pow(sizes.rowwise().norm().sum(), 2) +
               1e-40;
  return sums;
}

double HessianParts::sum_above(const std::function<double(int)>& factor) const {
  double sum = 0;
  for (int j = 0; j <= order(); ++j) {
    sum += factor(j) * std::pow(std::sqrt(squares_[j]) + errors_[j], 2);
  }
  const double beyond = factor(order() + 1);
  if (beyond > 0) sum += beyond * rest_square_;
  return larger_bound((1 + rows_.rounding + rounding_of(rest_.size())) * sum, 0);
}

double HessianParts::sum_below(const std::function<double(int)>& factor) const {
  double sum = 0;
  for (int j = 0; j <= order(); ++j) {
    sum += factor(j) * std::pow(std::fmax(std::sqrt(squares_[j]) - errors_[j], 0), 2);
  }
  return (1 - rows_.rounding) * sum;
}

double HessianParts::sum_about(const std::function<double(int)>& factor) const {
  double sum = 0;
  for (int j = 0; j <= order(); ++j) sum += factor(j) * squares_[j];
  return sum;
}

Vector HessianParts::residual_roots(const Matrix& units) const {
  const Eigen::ArrayXd rests = forms_along(rest_, units).array() + rows_.rounding * rest_.trace();
  return (forms_along(sums_.residual, units).array() + sums_.error +
          rows_.greatest_eigenvalue(rest_) * rests / (order() + 2))
             .sqrt() +
         rows_.higher_error;
}

Vector HessianParts::variation_roots(const Matrix& units, const Metric& metric,
                                     bool closely) const {
  const Index size = rows_.dimension();
  const Matrix& root = metric.inverse_root;
  Matrix variation = std::pow(metric.stretch, 2) * sums_.variation;
  double error = std::pow(metric.stretch, 2) * sums_.error;
  const bool by_tensor = third_ && size <= widest_dense_tensor;
  if (by_tensor || (route_ == Route::pairs && closely)) {
    variation =
        by_tensor ? gram_matrix(cross_product(root, third_->unfolded()).reshaped(size * size, size))
                  : sum_over_pairs(&root).variation;
    error = 2 * root.squaredNorm() * sums_.error;
  }
  const Eigen::ArrayXd rests = forms_along(rest_, units).array() + rows_.rounding * rest_.trace();
  return (forms_along(variation, units).array() + error +
          greatest_in_metric(rows_, rest_, metric) * rests)
             .sqrt() +
         metric.stretch * rows_.higher_error;
}

}  // namespace gaussgap
