#include "grid/grid.hpp"

#include <fmt/format.h>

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

double Grid::cell_volume() const {
  double volume = 1;
  for (const Axis& axis : axes) volume *= axis.spacing();
  return volume;
}

std::string describe_point(std::span<const double> point) {
  std::string text;
  for (const double value : point) text += fmt::format("{}{:.6g}", text.empty() ? "" : ", ", value);
  return "(" + text + ")";
}

}  // namespace gaussgap
