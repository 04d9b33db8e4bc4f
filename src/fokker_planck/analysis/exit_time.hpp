#pragma once

#include "fokker_planck/grid_choice/subcell_features.hpp"
#include "fokker_planck/solver.hpp"

namespace gaussgap::fokker_planck {

struct ExitTime {
  double mean = 0;  ///< infinite if some mass never leaves
  /// Those that the flow meets on its way out, however late.
  SubcellFeatures features = {};
};

/// The time until the solver's present masses reach an absorbing wall. The rates must not depend on
/// time. Throws InputError if more than `most_outside` of it is spent beyond open walls.
/// Collective.
ExitTime exit_time(const Solver& solver, double memory_bytes, double most_outside);

}  // namespace gaussgap::fokker_planck
