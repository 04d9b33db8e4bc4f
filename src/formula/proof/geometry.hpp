#pragma once

#include <vector>

#include "formula/proof/enclosure.hpp"
#include "numerics/algebra/linear_algebra.hpp"

namespace gaussgap::proof {

/// Holds the eigenvalues of a symmetric matrix, their rounding included.
Interval spectrum(const Matrix& symmetric);

/// Whether two arrays agree entry by entry to within rounding, however their entries are scaled.
bool alike(const Matrix& first, const Matrix& second);

/// An orthonormal basis of the rows' span, one direction a row.
Matrix span_of_rows(const Matrix& rows);

struct Ball {
  Vector center;
  double radius = 0;
};

/// A ball that holds the rows of `points`, and is very nearly the smallest.
Ball enclosing_ball(const Matrix& points);

/// 0, 1, ..., count - 1.
std::vector<int> first_indices(Index count);

}  // namespace gaussgap::proof
