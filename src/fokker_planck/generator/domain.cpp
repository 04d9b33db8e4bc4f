#include "fokker_planck/generator/domain.hpp"

#include <cmath>

namespace gaussgap::fokker_planck {
namespace {

// A Gaussian tail that leaves 1e-6 outside falls by e within a 45th of the box.
Index margin_cells(const Axis& axis) {
  return axis.boundary == Boundary::open ? std::max<Index>(2, (axis.cells + 15) / 16) : 0;
}

/// The mass in a margin, and in the geometric tail that its outer wall cuts off.
double with_tail(std::span<const double> layers, double innermost, double outermost) {
  const auto count = static_cast<double>(layers.size());
  const double fall = outermost < innermost ? outermost / innermost : 0;
  return accurate_sum(layers) / (1 - std::min(std::pow(fall, count / (count - 1)), 0.5));
}

}  // namespace

Grid Domain::with_margins(const Grid& grid) {
  Grid padded = grid;
  for (Axis& axis : padded.axes) {
    const Index margin = margin_cells(axis);
    const double width = static_cast<double>(margin) * axis.spacing();
    axis = {axis.lower - width, axis.upper + width, axis.cells + 2 * margin, axis.boundary};
  }
  return padded;
}

Domain::Domain(Grid grid, Communicator ranks)
    : grid_(std::move(grid)),
      padded_(with_margins(grid_)),
      interior_(Box::of(grid_)),
      ranks_(std::move(ranks)) {
  for (Index k = 0; k < grid_.dimension(); ++k) interior_.start[k] = margin_cells(grid_.axes[k]);
}

Field Domain::blank() const {
  std::vector<Box> boxes =
      Partition::bisected(Box::of(grid_), ranks_.size(), ranks_.size()).boxes();
  for (Box& box : boxes) {
    for (Index k = 0; k < box.dimension && box.size() > 0; ++k) {
      const auto padded_cut = [&](Index cut) {
        if (cut == grid_.axes[k].cells) return padded_.axes[k].cells;
        return cut == 0 ? 0 : cut + interior_.start[k];
      };
      box = box.with(k, {padded_cut(box.start[k]), padded_cut(box.along(k).end)});
    }
  }
  return {padded_, ranks_, Partition(std::move(boxes))};
}

void Domain::crop(const Field& padded, Field& inner) const {
  const Box own = local_box(padded);
  const Box kept = own.intersection(interior_);
  for_each_row(kept, [&](const Cell& first) {
    std::copy_n(&padded.values()[own.offset(first)], kept.row_length(),
                &inner.values()[kept.offset(first)]);
  });
}

Field Domain::crop(const Field& padded) const {
  Field inner(grid_, ranks_);
  crop(padded, inner);
  return inner;
}

Matrix Domain::outside(const std::vector<std::vector<double>>& marginals) const {
  Matrix walls = Matrix::Zero(grid_.dimension(), 2);
  for (Index k = 0; k < grid_.dimension(); ++k) {
    if (interior_.start[k] == 0) continue;
    const auto below = std::span(marginals[k]).first(interior_.start[k]);
    const auto above = std::span(marginals[k]).last(interior_.start[k]);
    walls(k, 0) = with_tail(below, below.back(), below.front());
    walls(k, 1) = with_tail(above, above.front(), above.back());
  }
  return walls;
}

Matrix Domain::moment_outside(const std::vector<std::vector<double>>& marginals) const {
  // A tail that falls no faster than the cube has no variance, and counts as this much steeper.
  constexpr double least_excess = 0.25;
  Matrix walls = Matrix::Zero(grid_.dimension(), 2);
  for (Index k = 0; k < grid_.dimension(); ++k) {
    if (interior_.start[k] == 0) continue;
    const Axis& axis = padded_.axes[k];
    const double mean = layer_moments(axis, marginals[k]).first;
    for (const int side : {0, 1}) {
      const Index beyond = side == 0 ? interior_.start[k] - 1 : interior_.along(k).end;
      const double cells = std::abs(axis.centre(beyond) - mean) / axis.spacing();
      const double back = std::ceil(cells / 4);
      if (cells <= back || marginals[k][beyond] <= 0) continue;
      const double nearer = marginals[k][beyond + static_cast<Index>(side == 0 ? back : -back)];
      const double power =
          std::log(nearer / marginals[k][beyond]) / std::log(cells / (cells - back));
      walls(k, side) = marginals[k][beyond] * cells * std::pow(cells * axis.spacing(), 2) /
                       std::max(power - 3, least_excess);
    }
  }
  return walls;
}

std::pair<double, double> layer_moments(const Axis& axis, std::span<const double> layers) {
  const Eigen::Map<const Vector> masses(layers.data(), axis.cells);
  const Vector centres = Vector::LinSpaced(axis.cells, axis.centre(0), axis.centre(axis.cells - 1));
  const double mean = masses.dot(centres) / masses.sum();
  return {mean, masses.dot((centres.array() - mean).square().matrix()) / masses.sum()};
}

bool within_open_walls(const Grid& grid, const PointsIn& points, Index row) {
  for (Index k = 0; k < grid.dimension(); ++k) {
    const Axis& axis = grid.axes[k];
    const bool beyond = points(row, k) < axis.lower || points(row, k) > axis.upper;
    if (beyond && axis.boundary == Boundary::open) return false;
  }
  return true;
}

}  // namespace gaussgap::fokker_planck
