#pragma once

#include <array>

#include "grid/field.hpp"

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
  /// A cell's place in a row-major array on this box.
  Index offset(const Cell& cell) const {
    Index offset = 0;
    for (Index k = 0; k < dimension; ++k) offset = offset * count[k] + cell[k] - start[k];
    return offset;
  }
  bool operator==(const Box&) const = default;
};

inline Box local_box(const Field& field) { return Box::of(field.grid(), field.planes()); }

/// Calls `visit(first)` with the first cell of each line of a box along its last axis, in order.
template <class Visit>
void for_each_row(const Box& box, Visit&& visit) {
  if (box.size() == 0) return;
  Cell cell = box.start;
  for (;;) {
    visit(static_cast<const Cell&>(cell));
    Index k = box.dimension - 2;
    for (; k >= 0 && ++cell[k] == box.along(k).end; --k) cell[k] = box.start[k];
    if (k < 0) return;
  }
}

/// Calls `visit(cell)` with each cell of a box, in row-major order.
template <class Visit>
void for_each_cell(const Box& box, Visit&& visit) {
  const Index last = box.last_axis();
  for_each_row(box, [&](Cell cell) {
    for (; cell[last] < box.along(last).end; ++cell[last]) visit(static_cast<const Cell&>(cell));
  });
}

}  // namespace gaussgap
