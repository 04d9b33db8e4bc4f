#pragma once

#include <vector>

#include "formula/graph.hpp"

// Builders that carry sums and quotients of exponentials in logarithms, so that log(1 + exp(x)),
// exp(x) / (1 + exp(x)) or -log(exp(a) + exp(b)) and their derivatives stay finite far out.
namespace gaussgap::formula {

NodeId stable_log(Graph& graph, NodeId argument);
NodeId stable_log1p(Graph& graph, NodeId argument);
NodeId stable_exp(Graph& graph, NodeId argument);
NodeId stable_power(Graph& graph, NodeId base, double exponent);
NodeId stable_product(Graph& graph, const std::vector<NodeId>& factors);

/// Joins one or more nodes by maximum or log_add_exp, as a tree of the least depth.
NodeId join_all(Graph& graph, Op op, std::vector<NodeId> nodes);

}  // namespace gaussgap::formula
