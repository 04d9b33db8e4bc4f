#pragma once

#include <algorithm>
#include <array>

#include "grid/grid.hpp"

namespace gaussgap {

inline constexpr Index max_grid_dimension = 4;

/// The position of a cell along each axis. Entries past the grid's dimension are not read.
using Cell = std::array<Index, max_grid_dimension>;

/// The cells [start, start + count) of each axis.
struct Box {
  Index dimension = 0;
  Cell start{};
  Cell count{};

  /// The whole grid, or some planes of its first axis.
  static Box of(const Grid& grid) { return of(grid, {0, grid.axes[0].cells}); }
  static Box of(const Grid& grid, Range planes) {
    Box box{grid.dimension()};
    for (Index k = 0; k < box.dimension; ++k) box.count[k] = grid.axes[k].cells;
    return box.with(0, planes);
  }

  Index last_axis() const { return dimension - 1; }
  Index row_length() const { return count[last_axis()]; }
  Range along(Index axis) const { return {start[axis], start[axis] + count[axis]}; }
  Index size() const {
    Index size = 1;
    for (Index k = 0; k < dimension; ++k) size *= count[k];
    return size;
  }
  /// This box with another extent along one axis, which is empty if `range` runs backwards.
  Box with(Index axis, Range range) const {
    Box box = *this;
    box.start[axis] = range.begin;
    box.count[axis] = std::max<Index>(range.size(), 0);
    return box;
  }
  Box intersection(const Box& other) const {
    Box box = *this;
    for (Index k = 0; k < dimension; ++k) {
      box = box.with(
          k, {std::max(start[k], other.start[k]), std::min(along(k).end, other.along(k).end)});
    }
    return box;
  }
  bool contains(const Cell& cell) const {
    for (Index k = 0; k < dimension; ++k) {
      if (cell[k] < start[k] || cell[k] >= along(k).end) return false;
    }
    return true;
  }
  /// A cell's place in a row-major array on this box.
  Index offset(const Cell& cell) const {
    Index offset = 0;
    for (Index k = 0; k < dimension; ++k) offset = offset * count[k] + cell[k] - start[k];
    return offset;
  }
  /// The cell at such a place.
  Cell cell_at(Index offset) const {
    Cell cell{};
    for (Index k = last_axis(); k >= 0; offset /= count[k--])
      cell[k] = start[k] + offset % count[k];
    return cell;
  }
  bool operator==(const Box&) const = default;
};

}  // namespace gaussgap
