#include "gaussian/matrix_bounds.hpp"

#include <algorithm>
#include <cmath>

#include "numerics/algebra/blas.hpp"

namespace gaussgap {
namespace {

/// A norm as computed, raised by its own rounding. NaN comes only from overflow.
double norm_above(const Matrix& matrix) {
  const double norm = matrix.stableNorm();
  return std::isnan(norm) ? INFINITY : (1 + rounding_of(matrix.size() + 8)) * norm;
}

/// The sizes that the rounding of a product is relative to.
Matrix product_sizes(const Matrix& left, const Matrix& right) {
  return matrix_product(left.cwiseAbs(), right.cwiseAbs());
}

/// If Cholesky's method runs to its end on M, then M plus a matrix of norm at most
/// (d + 1) epsilon tr M is positive semidefinite (Demmel).
double proved_floor(const Matrix& matrix, double guess) {
  const Index size = matrix.rows();
  const double scale = norm_above(matrix) + 1e-290;
  for (double margin = rounding_of(size + 4) * scale; margin < scale; margin *= 100) {
    Matrix shifted = matrix;
    shifted.diagonal().array() -= guess - margin;
    if (cholesky(shifted)) {
      return guess - margin - rounding_of(size + 4) * (shifted.trace() + scale);
    }
  }
  return -scale;
}

/// Bounds on the entries of covariance - factor factor'.
Matrix covariance_misfit(const Matrix& factor, const Matrix& covariance) {
  const Matrix transposed = factor.transpose();
  return (covariance - gram_matrix(transposed)).cwiseAbs() * (1 + rounding_of(2)) +
         rounding_of(factor.cols()) * gram_matrix(transposed.cwiseAbs());
}

}  // namespace

Interval eigenvalue_range(const Matrix& matrix) {
  if (!matrix.allFinite()) return {};
  const Vector values = symmetric_eigenvalues(matrix);
  return {proved_floor(matrix, values.minCoeff()), -proved_floor(-matrix, -values.maxCoeff())};
}

double stretch_bound(const Matrix& matrix) {
  const double gram = eigenvalue_range(gram_matrix(matrix.transpose())).hi;
  return std::sqrt(gram + rounding_of(matrix.cols() + 4) * matrix.squaredNorm());
}

Whitening::Whitening(const Matrix& factor) : factor_(factor) {
  const Matrix identity = Matrix::Identity(factor.rows(), factor.rows());
  // Solving from the left keeps the defect small when the coordinates' scales differ widely.
  inverse_ = solve(factor.transpose(), identity).transpose();
  defect_ = norm_above(identity - matrix_product(inverse_, factor)) +
            rounding_of(factor.rows() + 1) * norm_above(product_sizes(inverse_, factor));
}

// inv(A) = inv(Y A) Y, and inv(Y A) stretches by at most 1 / (1 - defect).
double Whitening::largest_norm(const Matrix& sizes) const {
  if (!(defect_ < 0.5)) return INFINITY;
  return norm_above(product_sizes(inverse_, sizes)) * (1 + 2 * defect_);
}

double Whitening::form_norm(const Matrix& matrix, const Matrix& errors) const {
  if (!(defect_ < 0.5)) return INFINITY;
  const Matrix transposed = inverse_.transpose();
  const Matrix unknown = errors + rounding_of(2 * matrix.rows()) * matrix.cwiseAbs();
  const double known = matrix.isZero(0)
                           ? 0
                           : eigenvalue_range(symmetric_part(matrix_product(
                                                  matrix_product(inverse_, matrix), transposed)))
                                 .magnitude();
  return (known + norm_above(product_sizes(product_sizes(inverse_, unknown), transposed))) *
         std::pow(1 + 3 * defect_, 2);
}

double Whitening::gap_to(const Matrix& covariance, const Matrix& errors) const {
  return form_norm(Matrix::Zero(errors.rows(), errors.cols()),
                   errors + covariance_misfit(factor_, covariance));
}

// With w = A'x, x' is w' inv(A), so the sizes |x|' |M| of a product's terms are at most
// |w| largest_norm(M).
double Whitening::blur(const Vector& mean) const {
  return rounding_of(factor_.rows() + 4) * (largest_norm(factor_) + largest_norm(mean) + 2);
}

double distance_to_covariance(const Matrix& factor, const Matrix& covariance) {
  const Index size = factor.rows();
  const double gap = Whitening(factor).gap_to(covariance, Matrix::Zero(size, size));
  // By Powers and Stormer, W2^2 is at most the trace norm of the difference.
  const double by_trace = std::sqrt(1.01 * std::sqrt(static_cast<double>(size)) *
                                    norm_above(covariance_misfit(factor, covariance)));
  return gap < 1 ? std::min(gap * norm_above(factor), by_trace) : by_trace;
}

// For a rotation V, the factors A and B V couple the two laws. A positive semidefinite T is the
// optimal map from the law of A to that of T A, and T A can be made close to B V.
Interval enclose_distance(const FactoredGaussian& first, const FactoredGaussian& second) {
  const Index size = first.mean.size();
  const Matrix& a = first.factor;
  const Matrix& b = second.factor;
  const Matrix identity = Matrix::Identity(size, size);
  const double rounding = rounding_of(size * size + 8);

  const Matrix turn = nearest_orthogonal(cross_product(b, a));
  const Matrix turned = matrix_product(b, turn);
  // An orthogonal matrix lies within |V'V - I| of V.
  const double turn_error =
      norm_above(b) * (norm_above(gram_matrix(turn) - identity) + 2 * rounding);
  const Matrix map = symmetric_part(solve(a.transpose(), turned.transpose()));
  const Matrix mapped = matrix_product(map, a);
  const double map_error = rounding_of(size) * norm_above(product_sizes(map, a));
  double least = 0;
  if (eigenvalue_range(map).lo >= 0) {
    least = std::max(0.0, (1 - rounding) * (mapped - a).norm() - norm_above(mapped - turned) -
                              2 * map_error - turn_error);
  }
  const double shift = (first.mean - second.mean).stableNorm();
  return {(1 - rounding) * std::hypot(shift, least),
          (1 + rounding) * std::hypot(shift, norm_above(a - turned) + turn_error)};
}

}  // namespace gaussgap
