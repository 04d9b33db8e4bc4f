#include "grid/grid.hpp"

#include <algorithm>

namespace gaussgap {

Index Grid::size() const {
  Index size = 1;
  for (const Axis& axis : axes) size *= axis.cells;
  return size;
}

std::vector<Index> Grid::shape() const {
  std::vector<Index> shape;
  shape.reserve(axes.size());
  for (const Axis& axis : axes) shape.push_back(axis.cells);
  return shape;
}

bool Grid::open() const {
  return std::ranges::all_of(axes,
                             [](const Axis& axis) { return axis.boundary == Boundary::open; });
}

bool Grid::absorbs() const {
  return std::ranges::any_of(axes,
                             [](const Axis& axis) { return axis.absorbs(0) || axis.absorbs(1); });
}

double Grid::cell_volume() const {
  double volume = 1;
  for (const Axis& axis : axes) volume *= axis.spacing();
  return volume;
}

}  // namespace gaussgap
