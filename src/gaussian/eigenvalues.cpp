#include "gaussian/eigenvalues.hpp"

#include <Eigen/Eigenvalues>

#include "parallel/errors.hpp"

namespace gaussgap {

Eigen::VectorXcd eigenvalues(const Matrix& matrix) {
  if (!matrix.allFinite()) throw ComputeError("a matrix holds a value that is not finite");
  const Eigen::EigenSolver<Matrix> solver(matrix, false);
  if (solver.info() != Eigen::Success) throw ComputeError("an eigenvalue problem did not converge");
  return solver.eigenvalues();
}

}  // namespace gaussgap
