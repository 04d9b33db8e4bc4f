#pragma once

#include <optional>
#include <vector>

#include "fokker_planck/extent.hpp"

// Where the cells of a coarser grid go, so that its error differs only by its spacing.
namespace gaussgap::fokker_planck {

/// Coarser grids are counted in notches: four of them double the spacing.
double notch_ratio(int notches);

/// The notches of the four grids from which moments are extrapolated, beginning with 0; none if
/// `grid` is too small. If `thrifty`, the others of a large grid are so coarse that they cost only
/// a few percent.
std::vector<int> extrapolation_notches(const Grid& grid, bool thrifty);

/// What every grid of a problem must meet in the same way.
struct Landmarks {
  /// Where the dynamics ends, or infinite. A box that ends there must go on ending there.
  Extent natural_walls;
  /// Along each axis, the place of a start that is narrower than a cell. It keeps its place in its
  /// cell.
  std::vector<std::optional<double>> start;

  bool ends_at_wall(const Grid& grid, Index axis, int side) const;
};

struct CoarserGrid {
  Grid grid;
  double ratio;
  /// The share by which the square of some axis's own ratio differs, since whole cells must fit
  /// between walls.
  double mismatch = 0;
};

/// With cells about `ratio` times as long.
CoarserGrid coarser_grid(const Grid& grid, double ratio, const Landmarks& landmarks);

/// Grids near these notches, the finest first, whose cells have exactly the same shape. Between
/// walls that may be another shape than `grid`'s cells have.
std::vector<CoarserGrid> similar_grids(const Grid& grid, const std::vector<int>& notches,
                                       const Landmarks& landmarks);

}  // namespace gaussgap::fokker_planck
