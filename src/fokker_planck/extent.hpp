#pragma once

#include <vector>

#include "grid/grid.hpp"
#include "target/wells.hpp"

namespace gaussgap::fokker_planck {

/// A box of R^d.
struct Extent {
  Vector lower;
  Vector upper;

  static Extent of(const Grid& grid);
  /// The mean and this many standard deviations along each axis.
  static Extent of(const Gaussian& law, double deviations);
  static Extent of(const Well& well, double deviations);
  bool holds(const Extent& other) const;
  Vector width() const { return upper - lower; }
  void include(const Extent& other);
  /// An open grid on it.
  Grid divided(const std::vector<Index>& cells) const;
};

/// The box that leaves out no more than `tail` of these marginals at each end.
Extent extent_of_marginals(const Grid& grid, const std::vector<std::vector<double>>& marginals,
                           double tail);

}  // namespace gaussgap::fokker_planck
