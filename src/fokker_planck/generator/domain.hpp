#pragma once

#include "grid/rows.hpp"

namespace gaussgap::fokker_planck {

/// The cells of a padded grid that are no sinks, given the `interior`.
Box without_sinks(const Grid& padded, const Box& interior);

/// A grid with a margin of cells beyond each open wall. The flow is solved on the margins too, so
/// the mass outside the box is measured, and the box's own walls disturb nothing. Beyond an
/// absorbing wall lies one layer of sinks, which no mass leaves, so that all mass is still kept.
class Domain {
 public:
  Domain(Grid grid, Communicator ranks);
  static Grid with_margins(const Grid& grid);

  const Grid& grid() const { return grid_; }
  const Grid& padded() const { return padded_; }
  /// The grid's cells among the padded ones.
  const Box& interior() const { return interior_; }
  /// Whether any wall is open.
  bool has_margins() const { return without_sinks(padded_, interior_) != interior_; }
  const Communicator& ranks() const { return ranks_; }

  /// Zeros on the padded grid, divided so that crop() needs no messages.
  Field blank() const;
  void crop(const Field& padded, Field& inner) const;
  Field crop(const Field& padded) const;
  /// Returns the mass that the sinks held. Collective.
  double empty_sinks(Field& padded) const;

  /// The mass below and above the box, one row an axis, from the padded masses' marginals.
  Matrix outside(const std::vector<std::vector<double>>& marginals) const;
  /// The second moment about the mean that lies there, and beyond the margins if the tail goes on
  /// as the power that it has at the wall.
  Matrix moment_outside(const std::vector<std::vector<double>>& marginals) const;

 private:
  Grid grid_;
  Grid padded_;
  Box interior_;
  Communicator ranks_;
};

/// The cell of an axis that another stands for, if that lies past the end of a circle.
inline Index wrapped(Index cell, const Axis& axis) {
  return (cell % axis.cells + axis.cells) % axis.cells;
}

Vector spacings_of(const Grid& grid);

/// The centres of a box's cells, in row-major order.
Matrix box_centres(const Grid& grid, const Box& box);

/// A box and more `layers` on each side that is not a wall. A whole circle gets them only if asked.
Box with_neighbours(const Grid& grid, Box box, Index layers = 1, bool past_whole_circles = false);

/// The mean and the variance of the masses in an axis's layers.
std::pair<double, double> layer_moments(const Axis& axis, std::span<const double> layers);

/// Whether a point lies within each wall of a grid that has a margin beyond it.
bool within_open_walls(const Grid& grid, const PointsIn& points, Index row);

}  // namespace gaussgap::fokker_planck
