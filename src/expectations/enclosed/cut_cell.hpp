#pragma once

#include <optional>
#include <span>

#include "expectations/enclosed/axis_cell.hpp"
#include "formula/taylor/taylor_model.hpp"

namespace gaussgap {

/// How the surface on which a field jumps divides a cell. With w the indicator of its positive side
/// less share + share_slope s, all this holds at every s, under the normal law within the cell.
struct Cut {
  double share = 0;
  double share_slope = 0;
  double mean_error = 0;       ///< at least |E w|
  double error_of_length = 0;  ///< the part of that which only a shorter piece lowers
  double spread = 0;           ///< at least E |w|
  double largest = 0;          ///< at least |w|
};

/// The surface is where `side`, a model in s and the cell's coordinates, vanishes. Nothing unless
/// it is nearly a plane, and the density nearly even.
std::optional<Cut> cut_cell(const TaylorModel& side, std::span<const AxisCell* const> axes);

}  // namespace gaussgap
