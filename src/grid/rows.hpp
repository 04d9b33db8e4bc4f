#pragma once

#include "grid/field.hpp"

namespace gaussgap {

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
