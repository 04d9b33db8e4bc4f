#pragma once

#include "numerics/algebra/linear_algebra.hpp"

// Dense products and decompositions by the system's BLAS and LAPACK, on one thread. Processors may
// round them differently.
namespace gaussgap {

enum class Transposed { neither, left, right };

/// sums = left * right + kept * sums. If `kept` is 0, `sums` need not have been set.
void add_product(const PointsIn& left, const PointsIn& right, Transposed transposed, double kept,
                 MatrixOut sums);

Matrix matrix_product(const PointsIn& left, const PointsIn& right);
/// left' * right.
Matrix cross_product(const PointsIn& left, const PointsIn& right);
/// rows' * rows.
Matrix gram_matrix(const PointsIn& rows);
/// Adds rows' * rows to the lower triangle of `sums`.
void add_lower_gram(const PointsIn& rows, MatrixOut sums);
/// Copies the lower triangle to the upper one.
void mirror_lower(MatrixOut square);

Matrix invert_upper(const Matrix& upper);

/// Makes the upper triangular `root` that of root' root + rows' rows, by reflections that destroy
/// `rows`. Its diagonal is not negative.
void absorb_rows(Matrix& rows, Matrix& root);

/// What linear_algebra.hpp uses for large matrices.
namespace lapack {

SymmetricEigen symmetric_eigen(Matrix matrix, bool with_vectors);
std::optional<Matrix> cholesky(Matrix matrix);
Matrix solve(Matrix matrix, Matrix right);
Matrix nearest_orthogonal(Matrix matrix);

}  // namespace lapack
}  // namespace gaussgap
