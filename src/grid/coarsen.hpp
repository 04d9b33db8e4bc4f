#pragma once

#include <cmath>

#include "grid/grid.hpp"

namespace gaussgap {

/// Cells exactly `ratio` times as long, which overhang both ends alike, by under half a cell.
inline Axis coarsened(Axis axis, double ratio) {
  const double cells = std::ceil(static_cast<double>(axis.cells) / ratio);
  const double overhang = (cells * ratio * axis.spacing() - (axis.upper - axis.lower)) / 2;
  axis.lower -= overhang;
  axis.upper += overhang;
  axis.cells = static_cast<Index>(cells);
  return axis;
}

inline Grid coarsened(Grid grid, double ratio) {
  for (Axis& axis : grid.axes) axis = coarsened(axis, ratio);
  return grid;
}

}  // namespace gaussgap
