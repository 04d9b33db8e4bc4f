#pragma once

#include <vector>

#include "formula/graph.hpp"

namespace gaussgap::formula {

/// The exact derivatives of `root` in the variables 0 to count - 1, by one reverse sweep. At a
/// kink they are the mean of the two sides.
std::vector<NodeId> gradient(Graph& graph, NodeId root, int count);

/// The derivative in variable 0.
inline NodeId derivative(Graph& graph, NodeId root) { return gradient(graph, root, 1).front(); }

}  // namespace gaussgap::formula
