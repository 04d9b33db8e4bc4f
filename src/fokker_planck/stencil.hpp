#pragma once

#include <span>

#include "fokker_planck/patch.hpp"

namespace gaussgap::fokker_planck {

/// The part of one row of a patch that can hold mass, in whole cache lines.
struct StencilRow {
  Index offset = 0;
  Index length = 0;
  /// To the rows below and above along each axis but the last.
  std::array<Index, 2 * (max_grid_dimension - 1)> steps{};
};

/// One product, out = P in + weight source, where P holds the jump probabilities.
struct Product {
  Index dimension = 0;
  /// Laid out as Rates are, with the probability of staying in the slot of the exit rate.
  const double* probabilities = nullptr;
  const double* in = nullptr;
  const double* source = nullptr;
  double weight = 0;
  double* out = nullptr;
  /// The cells in a row if it wraps, and otherwise 0.
  Index wrapped_length = 0;
};

/// Computes some rows of a product, with the widest vectors that the processor has.
void multiply_rows(const Product& product, std::span<const StencilRow> rows);

/// The Poisson probabilities of 0, 1, ... events, cut where the tail is below `tail` and scaled
/// to sum to 1. Those too small to matter at the head are zero.
std::vector<double> poisson_weights(double mean, double tail);

}  // namespace gaussgap::fokker_planck
