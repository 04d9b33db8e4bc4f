#pragma once

#include "adapters/methods/fokker_planck_case.hpp"
#include "fokker_planck/grid_choice/automatic_grid.hpp"

// The box of [fokker_planck]: choosing it, and saying what is wrong with a given one.
namespace gaussgap {

/// The case's grid, with what it leaves open chosen so as to hold and resolve both flows.
/// Collective.
fokker_planck::GridChoice complete_grid(const FokkerPlanckCase& keys, const Problem& problem);

/// The mass of a Gaussian, or of a start that is one or is uniform, beyond a grid's open walls.
double mass_outside(const Gaussian& law, const Grid& grid);
double mass_outside(const fokker_planck::Start& start, const Grid& grid);

/// Refuses an open box that is too small, naming the `loss` and a box that would do, which takes
/// pilot runs on `ranks` to find. Collective.
[[noreturn]] void refuse_box(const std::string& loss, const Grid& grid,
                             const FokkerPlanckCase& keys, const Problem& problem,
                             const Communicator& ranks);

/// "128 x 128 cells on [-12, 12] x [-12, 12]".
std::string describe_grid(const Grid& grid, bool with_box = true);

}  // namespace gaussgap
