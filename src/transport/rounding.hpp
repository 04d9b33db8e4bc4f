#pragma once

#include <span>
#include <string_view>

#include "grid/grid.hpp"
#include "transport/lattice.hpp"

/// From real masses and spacings to integers, and back with a bound on what that changed.
namespace gaussgap::transport {

struct RoundedMasses {
  /// They sum to total_mass.
  std::vector<Mass> masses;
  /// At least the total variation between these and the given masses, both normalised.
  double variation = 0;
};

/// Throws InputError, naming the array by `name`, unless the masses are finite, not negative and
/// not all zero.
RoundedMasses round_masses(std::span<const double> masses, std::string_view name);

/// The lattice whose weights are nearly proportional to the squared spacings.
/// Throws InputError if the grid is past the solver's limits.
Lattice round_grid(const Grid& grid);

/// The squared length that one unit of the lattice's cost stands for.
double cost_unit(const Grid& grid, const Lattice& lattice);

struct Distance {
  double squared = 0;
  double gap = 0;
};

/// The cost, at the true spacings, of a plan that is optimal on the lattice. `variation` is the
/// sum of both sides'.
Distance measure_plan(const Grid& grid, const Lattice& lattice, const Plan& plan, double variation);

}  // namespace gaussgap::transport
