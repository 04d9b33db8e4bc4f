#pragma once

#include <vector>

#include "formula/proof/pieces.hpp"

namespace gaussgap::proof {

/// Points about which the moment profile may be strong. Any point gives a valid one.
std::vector<Vector> likely_centers(const Decomposition& field);

/// Whether `center` is the piece's own origin, in the directions that the piece sees.
bool is_at_origin(const Piece& piece, const Vector& center);

}  // namespace gaussgap::proof
