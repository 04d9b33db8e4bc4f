#pragma once

#include <string>

#include "fokker_planck/grid_choice/presence.hpp"
#include "target/dynamics.hpp"

namespace gaussgap::fokker_planck {

/// The barriers, wells, steps and fast oscillations of a problem's formulas that a coarse grid
/// could miss, wherever a flow goes. Comparing grids says nothing of them, since every grid that
/// is too coarse misses them alike. Local to a rank, and the same on each.
class SubcellFeatures {
 public:
  /// Something that cells longer than `length` along `axis` miss.
  struct Feature {
    Extent box;
    Index axis;
    double length;
    /// Missing it moves the moments by about harm + harm_by_spacing dx, as a share of the spread.
    double harm;
    double harm_by_spacing;
    double most_harm;
    const char* whose;
    bool bump = false;  ///< whether it stands above its surroundings, and so may bar the way
  };

  SubcellFeatures() = default;
  /// `start` is the U of a start exp(-U), or null.
  SubcellFeatures(const Dynamics& dynamics, const Potential* start, const Presence& presence,
                  double horizon);

  /// What a grid's missing them may do to the moments, as a share of the spread.
  double error(const Grid& grid) const { return errors(grid).sum(); }
  /// The part of that from bumps.
  double barrier_error(const Grid& grid) const;
  /// The grid with cells added until error() is at most `allowed`, or past any memory.
  Grid resolving(Grid grid, double allowed) const;
  /// "the potential varies over 0.0003 along x0 near (1)": the worst that a grid misses, if any.
  std::string describe(const Grid& grid) const;

 private:
  Vector errors(const Grid& grid) const;

  std::vector<Feature> features_;
};

}  // namespace gaussgap::fokker_planck
