#pragma once

#include "numerics/algebra/linear_algebra.hpp"

// Products of tall blocks, which are fastest on a few hundred rows at a time. Processors with
// AVX-512 have kernels of their own. On others the wide products go to BLAS, which on narrow ones
// would spend most of its time copying.
namespace gaussgap {

/// How many rows of a tall matrix to work on at once.
inline constexpr Index cached_rows = 256;

/// product = tall * right. If it is narrow, a row of the result does not depend on the other rows.
void multiply_rows(const PointsIn& tall, const PointsIn& right, MatrixOut product);

/// Multiplies rows by one square matrix, at half the cost if that is triangular.
class RightFactor {
 public:
  /// The matrix must outlive it.
  explicit RightFactor(const Matrix& square);
  void multiply(const PointsIn& tall, MatrixOut product) const;

 private:
  const Matrix& square_;
  bool upper_;
  bool lower_;
};

/// sums += left' * right.
void add_cross_products(const PointsIn& left, const PointsIn& right, MatrixOut sums);

/// sums += rows' * diag(weights) * rows, for symmetric sums.
void add_weighted_squares(const PointsIn& rows, const Eigen::Ref<const Vector>& weights,
                          MatrixOut sums);

/// scaled = diag(weights) * rows.
void scale_rows(const PointsIn& rows, const Eigen::Ref<const Vector>& weights, MatrixOut scaled);

/// Calls `visit(first, count)` for consecutive blocks of at most `size` of the indices.
template <class Visit>
void for_blocks(Range indices, Index size, Visit visit) {
  for (Index first = indices.begin; first < indices.end; first += size) {
    visit(first, std::min(size, indices.end - first));
  }
}

}  // namespace gaussgap
