#pragma once

#include <optional>

#include "formula/proof/pieces.hpp"

namespace gaussgap::proof {

/// The gradient of a quartic in a few variables whose leading form is shown to be positive, such as
/// x^4 + x^2 y^2 + y^4. `polynomial` is the node multiplied out.
std::optional<Piece> quartic_piece(const Graph& graph, NodeId id, const Polynomial& polynomial);

}  // namespace gaussgap::proof
