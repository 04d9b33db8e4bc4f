#include "numerics/algebra/triangular_factor.hpp"

#include <cmath>
#include <limits>

namespace gaussgap {

void gather_row(Matrix& factor, Index row, Index column) {
  for (Index other = column + 1; other < factor.cols(); ++other) {
    if (factor(row, other) == 0) continue;
    const double length = std::hypot(factor(row, column), factor(row, other));
    const double cosine = factor(row, column) / length;
    const double sine = factor(row, other) / length;
    for (Index i = 0; i < factor.rows(); ++i) {
      const double kept = factor(i, column);
      factor(i, column) = cosine * kept + sine * factor(i, other);
      factor(i, other) = cosine * factor(i, other) - sine * kept;
    }
    factor(row, other) = 0;
  }
  if (factor(row, column) < 0) factor.col(column) *= -1;
}

Matrix lower_triangular(Matrix factor) {
  for (Index row = 0; row < factor.rows(); ++row) gather_row(factor, row, row);
  return factor.leftCols(factor.rows());
}

Matrix semidefinite_factor(const Matrix& covariance) {
  // In correlations, so that no coordinate's scale hides another's.
  const Vector deviations = covariance.diagonal().cwiseMax(0).cwiseSqrt();
  const Vector scales = (deviations.array() > 0).select(deviations.cwiseInverse(), 0);
  const SymmetricEigen modes = symmetric_eigen(
      (scales.asDiagonal() * covariance * scales.asDiagonal()).cwiseMax(-1).cwiseMin(1));
  const double rounding = 4 * std::numeric_limits<double>::epsilon() * modes.values.maxCoeff();
  const Vector roots = (modes.values.array() > rounding).select(modes.values, 0).cwiseSqrt();
  return lower_triangular(deviations.asDiagonal() * modes.vectors * roots.asDiagonal());
}

}  // namespace gaussgap
