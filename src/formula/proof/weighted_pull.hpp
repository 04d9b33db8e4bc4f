#pragma once

#include <optional>
#include <vector>

#include "formula/formula.hpp"

// What is proved of a potential whose curvature has no lower bound, as along a curved valley.
namespace gaussgap::proof {

/// <grad V(x), G (x - center)> >= least(y), where y^2 = (x - center)' G (x - center).
struct WeightedPull {
  Vector weights;  ///< the diagonal of G, with none below 1
  Vector center;
  /// Both rise. Beyond radii[k] the pull is at least pulls[k], and pulls[0] holds everywhere.
  std::vector<double> radii;
  std::vector<double> pulls;

  /// It never falls as y grows.
  double least(double y) const;
};

/// docs/theory/constants.md has the rules. Nothing if they do not bound the pull from below.
std::optional<WeightedPull> prove_weighted_pull(const Formula& potential);

/// A lower bound on V, which is minus infinity if none is found.
double prove_least_value(const Formula& potential);

}  // namespace gaussgap::proof
