#pragma once

#include <optional>

#include "variational/kl_descent.hpp"

namespace gaussgap {

/// A Gaussian q at which KL(q | exp(-beta V)) has a local minimum.
struct Optimum : FactoredGaussian {
  /// Whether V is convex, so that there is no other. Only then may it be called optimal.
  bool global = false;
  /// The best that was found, if `start` led to a worse one, and how much lower its KL is.
  std::optional<FactoredGaussian> better = {};
  double excess = 0;
};

/// Collective. The best of the optima reached from N(0, I), from the wells of V and from groups of
/// them; or, with a `start`, that at which the flow from there comes to rest. Throws ComputeError
/// if it finds none.
Optimum optimal_gaussian(const Dynamics& dynamics, const std::optional<Gaussian>& start,
                         const Communicator& ranks);

}  // namespace gaussgap
