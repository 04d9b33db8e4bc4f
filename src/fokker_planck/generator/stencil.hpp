#pragma once

#include <span>

#include "fokker_planck/generator/patch.hpp"

namespace gaussgap::fokker_planck {

/// The part of one row of a patch that can hold mass, in whole cache lines.
struct StencilRow {
  Index offset = 0;
  Index length = 0;
  /// To the rows below and above along each axis but the last.
  std::array<Index, 2 * (max_grid_dimension - 1)> steps{};
};

/// Several steps of Horner's rule, v <- P v + weight source, where P holds the jump probabilities.
///
/// They run as one wave through the planes, each a plane behind the one before, so that the
/// probabilities are read from memory once. Planes too large for the cache are cut into strips,
/// which lean in the same way.
struct Sweep {
  const Patch* patch = nullptr;
  std::span<const StencilRow> rows;  ///< all of the patch's
  /// Laid out as Rates are, with the probability of staying in the slot of the exit rate.
  const double* probabilities = nullptr;
  const double* source = nullptr;
  /// The steps go back and forth between these, starting from the first.
  std::array<double*, 2> arrays{};
  std::span<const double> weights;  ///< one a step, the last first
  /// The cells whose values the last step must get right. Each step before it covers one more layer
  /// of the patch around them.
  Box needed;
};

/// Uses the widest vectors that the processor has.
void run_sweep(const Sweep& sweep);

}  // namespace gaussgap::fokker_planck
