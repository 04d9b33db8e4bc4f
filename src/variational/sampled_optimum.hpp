#pragma once

#include "target/wells.hpp"
#include "variational/optimal_gaussian.hpp"

// The optimal Gaussian of a target that can only be evaluated, each time at some cost. Nothing will
// be proved of it, so a hundredth of a standard deviation is near enough.
namespace gaussgap {

inline constexpr Index most_sampled_dimensions = 1000;

struct SampledOptimum {
  Optimum optimum;
  std::vector<Well> wells;  ///< those met on the way, the heaviest first
};

/// Collective. It minimises the KL divergence as a fixed set of points averages it, from the best
/// of the wells or from `start`. Throws ComputeError if it finds no minimum.
SampledOptimum sampled_optimum(const Dynamics& dynamics, const std::optional<Gaussian>& start,
                               const Communicator& ranks);

/// That set, one a row. It has the standard normal's moments up to order 3.
Matrix sampling_nodes(Index dimension, Index least = 1024);

/// The fit that the whitened gradients at such nodes give. A node that the model rejects, as beyond
/// a wall, gets the Gaussian's own gradient. Throws ComputeError if there are many of those.
WhitenedFit fit_to_gradients(const Matrix& nodes, Matrix& gradients);

}  // namespace gaussgap
