#pragma once

#include <vector>

#include "numerics/algebra/linear_algebra.hpp"

namespace gaussgap {

/// A weight times e e', where e holds whole numbers.
struct LatticeTerm {
  Vector direction;
  double weight;
};

/// A positive semidefinite matrix of a few rows as a sum of such terms, as Selling's formula gives
/// it up to three rows. The weights are positive, and the directions as short as can be, if entries
/// up to `reach` allow that. Otherwise some weights are negative, the directions join at most two
/// axes, and the second differences along them still sum to a semidefinite operator.
std::vector<LatticeTerm> lattice_decomposition(const Matrix& matrix, int reach);

}  // namespace gaussgap
