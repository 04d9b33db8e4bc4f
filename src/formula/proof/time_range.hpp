#pragma once

#include <optional>
#include <vector>

#include "formula/proof/enclosure.hpp"

namespace gaussgap::proof {

/// Enough parts of a run that a few waves or a pulse are enclosed closely.
inline constexpr int time_range_parts = 256;

/// Encloses expressions over the `times`, which are cut into equal `parts`. Their variables are the
/// coordinates, which are held at `point`, and then the time. What may be undefined gets the whole
/// line.
std::vector<Interval> ranges_in_time(const Graph& graph, const std::vector<NodeId>& roots,
                                     Interval times, int parts = time_range_parts,
                                     std::span<const double> point = {});

/// The largest parts of some expressions that depend on the time alone, which is the variable
/// `dimension`. They rise.
std::vector<NodeId> clocks_of(const Graph& graph, const std::vector<NodeId>& roots, int dimension);

/// A time at which an expression of the time alone is not both positive and finite, or is too near
/// to that for intervals to tell.
std::optional<double> time_not_positive(const Graph& graph, NodeId root, Interval times);

}  // namespace gaussgap::proof
