#pragma once

#include <Eigen/Core>
#include <optional>
#include <span>
#include <string>

#include "parallel/communicator.hpp"

// Eigen's decompositions take many seconds to compile, so the common ones are instantiated once.
namespace gaussgap {

using Vector = Eigen::VectorXd;
using Matrix = Eigen::MatrixXd;

/// A batch of points, one a row, so that each coordinate is contiguous.
using PointsIn = Eigen::Ref<const Matrix>;
using MatrixOut = Eigen::Ref<Matrix>;
using VectorOut = Eigen::Ref<Vector>;

/// The storage of a whole vector, matrix or array.
template <class Dense>
auto as_span(Dense& dense) {
  return std::span(dense.data(), static_cast<std::size_t>(dense.size()));
}

struct SymmetricEigen {
  Vector values;   ///< rising
  Matrix vectors;  ///< one a column

  /// The matrix with these eigenvectors and other eigenvalues.
  Matrix with_values(const Vector& others) const;
  /// The X with A X + X A = right, where A is this matrix and is positive definite.
  Matrix solve_lyapunov(const Matrix& right) const;
};

Matrix symmetric_part(const Matrix& matrix);
/// Reads the lower triangle. Throws ComputeError if it is not finite.
SymmetricEigen symmetric_eigen(const Matrix& matrix);
Vector symmetric_eigenvalues(const Matrix& matrix);
/// The symmetric root of a positive semidefinite matrix.
Matrix symmetric_root(const Matrix& matrix);
/// The lower Cholesky factor, if the matrix is positive definite.
std::optional<Matrix> cholesky(const Matrix& matrix);
/// inv(matrix) * right, by LU with partial pivoting.
Matrix solve(const Matrix& matrix, const Matrix& right);
/// The orthogonal matrix nearest to a square one.
Matrix nearest_orthogonal(const Matrix& matrix);

/// "(1, 2.5, -3)", shortened past `most_shown` coordinates.
std::string format_point(const Vector& point, Index most_shown = 8, int digits = 6);

/// Of any square matrix. Throws ComputeError if it is not finite.
Eigen::VectorXcd eigenvalues(const Matrix& matrix);

}  // namespace gaussgap
