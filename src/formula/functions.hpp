#pragma once

#include <string>
#include <vector>

#include "formula/graph.hpp"

namespace gaussgap::formula {

/// base^exponent, for any exponent.
NodeId general_power(Graph& graph, NodeId base, NodeId exponent);

std::vector<std::string> function_names();

/// Applies one of function_names(). Throws InputError for a wrong number of arguments.
NodeId call_function(Graph& graph, const std::string& name, const std::vector<NodeId>& arguments);

}  // namespace gaussgap::formula
