#pragma once

#include "fokker_planck/solver.hpp"
#include "output/record.hpp"

// Writing arrays on the flow's grid. What takes a field or a solver is collective.
namespace gaussgap {

/// `leading`, and then x0, x1, ...
AxisNames grid_axes(AxisNames leading, const Grid& grid);
/// Writes the cell centres as the scales of those axes.
void write_centres(const Grid& grid, const Group& output);

/// Fields without their margins, as one array with a new first axis.
struct FieldStack {
  FieldStack(const std::vector<Field>& padded, const fokker_planck::Domain& domain);

  std::vector<double> values;
  Block block;
};

/// Writes V at the cell centres, if there is one.
void write_potential(const Dynamics& dynamics, const Field& like, const Group& output);
/// Appends the current of the solver's masses to the snapshots.
void append_current(const fokker_planck::Solver& solver, const Group& output);

}  // namespace gaussgap
