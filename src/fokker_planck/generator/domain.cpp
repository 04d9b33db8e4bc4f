#include "fokker_planck/generator/domain.hpp"

#include <cmath>
#include <utility>

namespace gaussgap::fokker_planck {
namespace {

// A Gaussian tail that leaves 1e-6 outside falls by e within a 45th of the box.
Index margin_cells(const Axis& axis, int side) {
  if (axis.open(side)) return std::max<Index>(2, (axis.cells + 15) / 16);
  return axis.absorbs(side) ? 1 : 0;
}

/// The mass in a margin, and in the geometric tail that its outer wall cuts off.
double with_tail(std::span<const double> layers, double innermost, double outermost) {
  const auto count = static_cast<double>(layers.size());
  const double fall = outermost < innermost ? outermost / innermost : 0;
  return accurate_sum(layers) / (1 - std::min(std::pow(fall, count / (count - 1)), 0.5));
}

}  // namespace

Box without_sinks(const Grid& padded, const Box& interior) {
  Box live = Box::of(padded);
  for (Index k = 0; k < live.dimension; ++k) {
    const Axis& axis = padded.axes[k];
    live = live.with(k, {axis.absorbs(0) ? interior.start[k] : 0,
                         axis.absorbs(1) ? interior.along(k).end : axis.cells});
  }
  return live;
}

Grid Domain::with_margins(const Grid& grid) {
  Grid padded = grid;
  for (Axis& axis : padded.axes) {
    const Index below = margin_cells(axis, 0);
    const Index above = margin_cells(axis, 1);
    const double spacing = axis.spacing();
    axis.lower -= static_cast<double>(below) * spacing;
    axis.upper += static_cast<double>(above) * spacing;
    axis.cells += below + above;
  }
  return padded;
}

Domain::Domain(Grid grid, Communicator ranks)
    : grid_(std::move(grid)),
      padded_(with_margins(grid_)),
      interior_(Box::of(grid_)),
      ranks_(std::move(ranks)) {
  for (Index k = 0; k < grid_.dimension(); ++k) interior_.start[k] = margin_cells(grid_.axes[k], 0);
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
  const Box own = padded.box();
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

double Domain::empty_sinks(Field& padded) const {
  const Box& own = padded.box();
  double absorbed = 0;
  for (Index k = 0; k < own.dimension; ++k) {
    for (const int side : {0, 1}) {
      if (!grid_.axes[k].absorbs(side)) continue;
      const Index layer = side == 0 ? 0 : interior_.along(k).end;
      for_each_cell(own.intersection(own.with(k, {layer, layer + 1})), [&](const Cell& cell) {
        absorbed += std::exchange(padded.values()[own.offset(cell)], 0);
      });
    }
  }
  return ranks_.sum(absorbed);
}

Matrix Domain::outside(const std::vector<std::vector<double>>& marginals) const {
  Matrix walls = Matrix::Zero(grid_.dimension(), 2);
  for (Index k = 0; k < grid_.dimension(); ++k) {
    const auto below = std::span(marginals[k]).first(interior_.start[k]);
    const auto above = std::span(marginals[k]).subspan(interior_.along(k).end);
    if (grid_.axes[k].open(0)) walls(k, 0) = with_tail(below, below.back(), below.front());
    if (grid_.axes[k].open(1)) walls(k, 1) = with_tail(above, above.front(), above.back());
  }
  return walls;
}

Matrix Domain::moment_outside(const std::vector<std::vector<double>>& marginals) const {
  // A tail that falls no faster than the cube has no variance, and counts as this much steeper.
  constexpr double least_excess = 0.25;
  Matrix walls = Matrix::Zero(grid_.dimension(), 2);
  for (Index k = 0; k < grid_.dimension(); ++k) {
    const Axis& axis = padded_.axes[k];
    const double mean = layer_moments(axis, marginals[k]).first;
    for (const int side : {0, 1}) {
      if (!axis.open(side)) continue;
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

Vector spacings_of(const Grid& grid) {
  Vector spacings(grid.dimension());
  for (Index k = 0; k < grid.dimension(); ++k) spacings[k] = grid.axes[k].spacing();
  return spacings;
}

Matrix box_centres(const Grid& grid, const Box& box) {
  Matrix points(box.size(), box.dimension);
  Index run = 1;
  for (Index k = box.last_axis(); k >= 0; --k) {
    double* column = points.col(k).data();
    const Axis& axis = grid.axes[k];
    const double spacing = axis.spacing();
    Index layer = wrapped(box.start[k], axis);
    for (Index i = 0; i < box.count[k]; ++i) {
      std::fill_n(column + i * run, run, axis.lower + (static_cast<double>(layer) + 0.5) * spacing);
      if (++layer == axis.cells) layer = 0;
    }
    run *= box.count[k];
    for (Index i = run; i < points.rows(); i += run) std::copy_n(column, run, column + i);
  }
  return points;
}

Box with_neighbours(const Grid& grid, Box box, Index layers, bool past_whole_circles) {
  for (Index k = 0; k < box.dimension && box.size() > 0; ++k) {
    const Axis& axis = grid.axes[k];
    if (box.count[k] == axis.cells && !past_whole_circles) continue;
    const Range wider{box.start[k] - layers, box.along(k).end + layers};
    box = box.with(k, axis.periodic() ? wider
                                      : Range{std::max<Index>(wider.begin, 0),
                                              std::min(wider.end, axis.cells)});
  }
  return box;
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
    const int side = points(row, k) > axis.upper ? 1 : 0;
    const bool beyond = side == 1 || points(row, k) < axis.lower;
    if (beyond && (axis.open(side) || axis.absorbs(side))) return false;
  }
  return true;
}

}  // namespace gaussgap::fokker_planck
