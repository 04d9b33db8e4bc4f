#pragma once

#include "formula/proof/enclosure.hpp"

namespace gaussgap::proof {

/// Encloses an expression in one variable over the half-line beyond `start`, away from 0. Plain
/// intervals lose x^2 / (1 + x^2) there, so each node is also held as a power of |x| times an
/// interval.
Interval enclose_tail(const Graph& graph, NodeId root, double start);

}  // namespace gaussgap::proof
