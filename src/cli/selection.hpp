#pragma once

#include <vector>

#include "sweep/summary.hpp"

// The rows and columns of a summary that `show` is asked for. Both throw InputError.
namespace gaussgap {

/// The members that meet all conditions, such as "status=failed" and "bound.upper<0.1".
std::vector<Index> rows_where(const Summary& summary, const Names& conditions);
/// The columns that match the patterns, in their order. Each item may list several, with commas.
/// With none, all columns.
Names columns_like(const Summary& summary, const Names& patterns);

}  // namespace gaussgap
