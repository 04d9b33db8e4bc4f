#pragma once

#include <vector>

#include "formula/formula.hpp"

namespace gaussgap::well_search {

/// Places from which a descent may reach a narrow or far well of a formula: where its functions'
/// affine and quadratic arguments are least, and its landmarks. They have the first `dimension`
/// variables.
std::vector<Vector> formula_seeds(const Formula& formula, Index dimension);

/// The `index`-th of a fixed sequence of points at distances of about 1 to 1000 in each coordinate.
/// They come in opposite pairs, and the first pair at each distance is on the diagonal.
Vector scattered_seed(int index, Index dimension);

}  // namespace gaussgap::well_search
