#pragma once

#include "numerics/algebra/linear_algebra.hpp"

// A factor F stands for the covariance F F', so turning its columns changes nothing. Givens's
// rotations keep the digits of a short column beside a long one.
namespace gaussgap {

/// Turns the columns from `column` on until that one alone has an entry in `row`, not negative.
void gather_row(Matrix& factor, Index row, Index column);

/// The square lower triangular factor of the same covariance, from at least as many columns as
/// rows.
Matrix lower_triangular(Matrix factor);

/// That factor of a covariance that may be singular, or indefinite by rounding.
Matrix semidefinite_factor(const Matrix& covariance);

}  // namespace gaussgap
