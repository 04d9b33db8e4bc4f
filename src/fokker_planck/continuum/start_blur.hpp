#pragma once

#include "fokker_planck/continuum/coarser_grids.hpp"
#include "fokker_planck/start.hpp"

namespace gaussgap::fokker_planck {

/// A start with detail below a cell, blurred over a width in proportion to the cells.
///
/// The error of such a start depends on where the centres happen to lie. That of the blurred one is
/// a series in the squared spacing, like the scheme's own, and is extrapolated away with it.
/// Everything here is local to a rank.
class StartBlur {
 public:
  /// For grids no coarser than `coarsest`. There is none if the start needs none, is read from a
  /// file, or would be blurred across a wall. The start must outlive it.
  static std::optional<StartBlur> of(const Start& start, const Grid& coarsest,
                                     const Landmarks& landmarks);

  /// The grid, with cells added where its margins would cut the blurred start off.
  Grid holding(Grid grid) const;
  Start on(const Grid& grid) const;

 private:
  explicit StartBlur(const Start& start) : start_(&start) {}

  /// Where the blurred detail lies along an axis.
  std::pair<double, double> reach(Index k, double spacing) const;
  /// The masses of a uniform start in each layer of a padded axis.
  std::vector<double> box_layers(Index k, const Axis& padded) const;

  const Start* start_;
  /// The box of the start's points or edges. Of a Gaussian, both corners are its mean.
  Extent detail_;
  Vector added_variances_;  ///< of a Gaussian, in squared cells
  Extent walls_;            ///< infinite where there is none
};

}  // namespace gaussgap::fokker_planck
