#pragma once

#include <span>
#include <string_view>

#include "grid/grid.hpp"
#include "parallel/communicator.hpp"
#include "transport/lattice.hpp"

/// From real masses and spacings to integers, and back with a bound on what that changed.
namespace gaussgap::transport {

struct RoundedMasses {
  /// Those of all ranks sum to total_mass.
  std::vector<Mass> masses;
  /// At least the total variation between these and the given masses, both normalised.
  double variation = 0;
};

/// Collective. Takes the masses from the cell `first` on; the result does not depend on how they
/// are divided. Throws InputError, naming the array by `name`, unless they are finite, not negative
/// and not all zero.
RoundedMasses round_masses(const Communicator& ranks, std::span<const double> masses, Index first,
                           std::string_view name);

/// The lattice whose weights are nearly proportional to the squared spacings.
/// Throws InputError if the grid is past the solver's limits.
Lattice round_grid(const Grid& grid);

/// The squared length that one unit of the lattice's cost stands for.
double cost_unit(const Grid& grid, const Lattice& lattice);

struct Distance {
  double squared = 0;
  double gap = 0;
};

/// Collective. The cost, at the true spacings, of a plan that is optimal on the lattice.
/// `variation` is the sum of both sides'.
Distance measure_plan(const Communicator& ranks, const Grid& grid, const Lattice& lattice,
                      const Plan& plan, double variation);

}  // namespace gaussgap::transport
