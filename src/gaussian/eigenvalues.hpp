#pragma once

#include "gaussian/linear_algebra.hpp"

namespace gaussgap {

/// Of any square matrix. Throws ComputeError if it is not finite.
Eigen::VectorXcd eigenvalues(const Matrix& matrix);

}  // namespace gaussgap
