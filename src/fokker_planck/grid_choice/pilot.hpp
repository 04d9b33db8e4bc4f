#pragma once

#include "fokker_planck/grid_choice/subcell_features.hpp"
#include "fokker_planck/solver.hpp"

namespace gaussgap::fokker_planck {

/// What a run on a coarse grid found.
struct Pilot {
  Grid grid;
  std::vector<Moments> moments;  ///< at times that do not depend on what is recorded
  Vector coarseness;             ///< the largest at a judged time
  Extent visited;
  /// How far what lies outside `visited` moves the spread, as a share of it.
  double tail_error = 0;
  double effort = 0;
  Presence presence;
  std::vector<double> log_survivals = {};  ///< at the times of the moments

  /// Those of the problem that it ran, where its flow went.
  SubcellFeatures features(const Dynamics& dynamics, const Start& start, double horizon) const;
  /// For each axis of another grid, how far a start narrower than a cell moves the moments, as a
  /// share of the spread. It is too erratic in the spacing to be extrapolated.
  Vector start_errors(const Start& start, const Grid& other) const;
};

/// Whether a problem's formulas are such that Pilot::features() could find any.
bool may_hide_features(const Dynamics& dynamics, const Start& start);

/// Collective, and may throw a Spill.
Pilot run_pilot(const std::shared_ptr<const Dynamics>& dynamics, const Grid& grid,
                const Start& start, SolverOptions options, const Communicator& ranks);

/// The largest distance between two pilots' moments from a share of the run on, over the spread.
/// Their survivals count too.
double pilot_difference(const Pilot& first, const Pilot& second, double from);

}  // namespace gaussgap::fokker_planck
