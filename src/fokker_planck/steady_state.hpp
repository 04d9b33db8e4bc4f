#pragma once

#include <optional>
#include <string>

#include "fokker_planck/gibbs.hpp"
#include "fokker_planck/solver.hpp"

namespace gaussgap::fokker_planck {

/// The law that a flow tends to, or why the grid has none.
struct SteadyState {
  /// Normalised logarithms of the masses on the padded grid; minus infinity where they underflow.
  std::optional<Field> logarithms;
  std::string why_missing;
};

/// The steady state of a solver that has not advanced yet. Along an open axis it is the law on the
/// whole line, so the box must hold it. Without detailed balance it has to be solved for, which
/// is done only if `required` or if it takes under a second. Collective.
SteadyState steady_state(const Solver& solver, bool required, double memory_bytes);

/// A box that holds the steady state of a drift, found by solving for it on ever larger versions of
/// `grid`; none if the mass keeps gathering at their walls. Collective.
std::optional<Extent> steady_extent(const std::shared_ptr<const Dynamics>& dynamics,
                                    const Start& start, const Grid& grid, SolverOptions options,
                                    const Communicator& ranks);

}  // namespace gaussgap::fokker_planck
