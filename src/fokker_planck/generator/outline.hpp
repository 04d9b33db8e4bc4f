#pragma once

#include <vector>

#include "grid/rows.hpp"

namespace gaussgap::fokker_planck {

/// A coarse shape around some cells of a grid, which every rank holds alike: one interval of the
/// last axis for each bundle of neighbouring rows. It spans every periodic axis.
class Outline {
 public:
  /// The whole grid.
  explicit Outline(const Grid& grid);
  /// Around the cells that hold more than `floor`, and `slack` 64ths of each axis beyond them.
  /// Collective.
  Outline(const Field& mass, double floor, double slack);

  /// The cells within it of the row that holds this cell.
  Range row(const Cell& cell) const;
  /// The smallest box around it and the cells next to it.
  Box bounds() const;
  /// The number of cells within it in each layer of a box along an axis, and in all the grid.
  std::vector<double> loads(const Box& box, Index axis) const;
  double size() const;

  void persist(State& state);

 private:
  void dilate(Index axis, Index reach);
  Index bundle_of(const Cell& cell) const;
  /// The cells within the outline of one bundle.
  Box cells_of(const Cell& bundle) const;

  Grid grid_;
  Cell thickness_{};  ///< the rows of a bundle along each axis
  Box bundles_;
  std::vector<Range> intervals_;
};

}  // namespace gaussgap::fokker_planck
