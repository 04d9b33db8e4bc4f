#include "numerics/algebra/linear_algebra.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <Eigen/LU>
#include <Eigen/SVD>

#include "base/errors.hpp"
#include "numerics/algebra/blas.hpp"

namespace gaussgap {
namespace {

/// Whether LAPACK is faster than Eigen.
bool is_large(const Matrix& matrix) { return matrix.rows() >= 40; }

SymmetricEigen decompose(const Matrix& matrix, bool with_vectors) {
  if (!matrix.allFinite()) throw ComputeError("a matrix holds a value that is not finite");
  if (is_large(matrix)) return lapack::symmetric_eigen(matrix, with_vectors);
  const Eigen::SelfAdjointEigenSolver<Matrix> solver(
      matrix, with_vectors ? Eigen::ComputeEigenvectors : Eigen::EigenvaluesOnly);
  if (solver.info() != Eigen::Success) throw ComputeError("an eigenvalue problem did not converge");
  return {solver.eigenvalues(), with_vectors ? solver.eigenvectors() : Matrix()};
}

}  // namespace

Matrix SymmetricEigen::with_values(const Vector& others) const {
  if (is_large(vectors)) {
    return symmetric_part(matrix_product(vectors * others.asDiagonal(), vectors.transpose()));
  }
  return symmetric_part(vectors * others.asDiagonal() * vectors.transpose());
}

Matrix SymmetricEigen::solve_lyapunov(const Matrix& right) const {
  const Matrix to_axes = vectors.transpose();
  Matrix turned = Matrix(to_axes * right) * vectors;
  for (Index j = 0; j < turned.cols(); ++j) turned.col(j).array() /= values.array() + values[j];
  return Matrix(vectors * turned) * to_axes;
}

Matrix symmetric_part(const Matrix& matrix) { return 0.5 * (matrix + matrix.transpose()); }

SymmetricEigen symmetric_eigen(const Matrix& matrix) { return decompose(matrix, true); }

Vector symmetric_eigenvalues(const Matrix& matrix) { return decompose(matrix, false).values; }

Matrix symmetric_root(const Matrix& matrix) {
  const SymmetricEigen eigen = symmetric_eigen(matrix);
  return eigen.with_values(eigen.values.cwiseMax(0.0).cwiseSqrt());
}

std::optional<Matrix> cholesky(const Matrix& matrix) {
  if (!matrix.allFinite()) return std::nullopt;
  if (is_large(matrix)) return lapack::cholesky(matrix);
  const Eigen::LLT<Matrix> factor(matrix);
  if (factor.info() != Eigen::Success) return std::nullopt;
  return Matrix(factor.matrixL());
}

Matrix solve(const Matrix& matrix, const Matrix& right) {
  if (is_large(matrix)) return lapack::solve(matrix, right);
  return matrix.partialPivLu().solve(right);
}

Matrix nearest_orthogonal(const Matrix& matrix) {
  if (is_large(matrix)) return lapack::nearest_orthogonal(matrix);
  const Eigen::JacobiSVD<Matrix, Eigen::NoQRPreconditioner> svd(
      matrix, Eigen::ComputeFullU | Eigen::ComputeFullV);
  return svd.matrixU() * svd.matrixV().transpose();
}

std::string format_point(const Vector& point, Index most_shown, int digits) {
  std::string text;
  for (Index i = 0; i < std::min(point.size(), most_shown); ++i) {
    text += fmt::format("{}{:.{}g}", i == 0 ? "" : ", ", point[i], digits);
  }
  return fmt::format("({}{})", text, point.size() > most_shown ? ", ..." : "");
}

Eigen::VectorXcd eigenvalues(const Matrix& matrix) {
  if (!matrix.allFinite()) throw ComputeError("a matrix holds a value that is not finite");
  const Eigen::EigenSolver<Matrix> solver(matrix, false);
  if (solver.info() != Eigen::Success) throw ComputeError("an eigenvalue problem did not converge");
  return solver.eigenvalues();
}

}  // namespace gaussgap
