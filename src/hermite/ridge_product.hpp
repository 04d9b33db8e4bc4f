#pragma once

#include "hermite/multi_indices.hpp"
#include "hermite/ridge_sum.hpp"

namespace gaussgap::hermite {

/// Multiplies an expansion by the part of the ridges' gradient that is not affine. With A the
/// derivative along a ridge, He_n is the sum of binomial(n, j) A*^j A^(n - j), so no polynomial on
/// the way has a higher degree than the expansion.
class RidgeProduct {
 public:
  /// How many ridges are worked on at once.
  static constexpr Index lanes = 16;

  RidgeProduct(const MultiIndices& indices, int degree) : indices_(indices), degree_(degree) {}

  /// Adds the product, below the top degree, to `flux`. That and the expansion's `gradients` have
  /// one row an axis.
  void add(const Ridges& ridges, const double* coefficients, const Matrix& gradients, Matrix& flux);

 private:
  void add_lanes(const Matrix& directions, const Matrix& series, const double* coefficients,
                 const Matrix& gradients, Matrix& flux);

  const MultiIndices& indices_;
  int degree_;
  // One row a ridge.
  std::vector<Matrix> derivatives_;  ///< by order, from 1
  Matrix sum_, next_sum_;
};

}  // namespace gaussgap::hermite
