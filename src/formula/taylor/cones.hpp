#pragma once

#include <map>

#include "formula/graph.hpp"

namespace gaussgap {

/// The gradient of a norm is a quotient, such as x / sqrt(x^2 + y^2), that is bounded at the tip
/// although its interval is not. This rewrites the roots so that each such quotient is one node,
/// and returns a bound on the size of each.
std::map<formula::NodeId, double> isolate_cone_slopes(formula::Expressions& expressions);

}  // namespace gaussgap
