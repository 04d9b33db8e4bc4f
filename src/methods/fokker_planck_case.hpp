#pragma once

#include "fokker_planck/solver.hpp"
#include "methods/method.hpp"

namespace gaussgap {

/// Far past any machine's memory; it keeps the counts of cells from overflowing.
inline constexpr double most_grid_cells = 1e13;

/// The keys of [fokker_planck], read and checked.
struct FokkerPlanckCase {
  FokkerPlanckCase(const Table& table, Context& context);

  /// Its boundaries always hold; its box and its cells hold if they were given.
  Grid grid;
  bool box_given = false;
  bool cells_given = false;
  double grid_tolerance = 0;
  fokker_planck::SolverOptions options;
  fokker_planck::Start start;
  Cadence snapshots;
  bool steady_state = false;
  bool currents = false;
  Index eigenvalues = 0;
};

}  // namespace gaussgap
