#pragma once

#include "methods/fokker_planck_case.hpp"

// What [fokker_planck] says of the target, and how it writes fields. Every function is collective.
namespace gaussgap {

/// The logarithms of the target's masses on the grid, or why the flow cannot be compared with it.
struct GridTarget {
  std::optional<Field> logarithms;
  std::string why_missing;
};

/// Finds the target of a solver at time 0, and writes the steady state and the spectrum if the case
/// asks for them.
GridTarget study_target(const fokker_planck::Solver& solver, const FokkerPlanckCase& keys,
                        const Group& output);

/// Writes V at the cell centres, if there is one.
void write_potential(const Dynamics& dynamics, const Field& like, const Group& output);

/// `leading`, and then x0, x1, ...
AxisNames grid_axes(AxisNames leading, const Grid& grid);

/// Appends the current of the solver's masses to the snapshots.
void append_current(const fokker_planck::Solver& solver, const Group& output);

}  // namespace gaussgap
