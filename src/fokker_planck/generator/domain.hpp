#pragma once

#include "grid/rows.hpp"

namespace gaussgap::fokker_planck {

/// A grid with a margin of cells beyond each open wall. The flow is solved on the margins too, so
/// the mass outside the box is measured, and the box's own walls disturb nothing.
class Domain {
 public:
  Domain(Grid grid, Communicator ranks);
  static Grid with_margins(const Grid& grid);

  const Grid& grid() const { return grid_; }
  const Grid& padded() const { return padded_; }
  /// The grid's cells among the padded ones.
  const Box& interior() const { return interior_; }
  bool has_margins() const { return interior_.size() < padded_.size(); }
  const Communicator& ranks() const { return ranks_; }

  /// Zeros on the padded grid, divided so that crop() needs no messages.
  Field blank() const;
  void crop(const Field& padded, Field& inner) const;
  Field crop(const Field& padded) const;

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

/// The mean and the variance of the masses in an axis's layers.
std::pair<double, double> layer_moments(const Axis& axis, std::span<const double> layers);

/// Whether a point lies within a grid's box along every open axis.
bool within_open_walls(const Grid& grid, const PointsIn& points, Index row);

}  // namespace gaussgap::fokker_planck
