#pragma once

#include <vector>

#include "comparison/continuum/density.hpp"

// A cell's normal score is the standard normal quantile of the last coordinate's distribution
// function, given the other coordinates; sixth order in the spacing. Those of the marginals on the
// first 1, 2, ... axes make up the Knothe-Rosenblatt map to the standard normal law.
namespace gaussgap::continuum {

/// E (x - z)^2, for the last coordinate x and its normal score z.
double score_cost(const Density& density);

/// The Knothe-Rosenblatt map of a density.
struct ScoreMap {
  explicit ScoreMap(const Density& density);

  Moments moments;
  /// Of the marginals on the first 1, 2, ... axes.
  std::vector<std::vector<double>> masses;
  std::vector<std::vector<double>> scores;
};

/// A distance between two densities on one grid that shows any change of shape, so that it cannot
/// vanish by accident: that between their normal scores, in the units of the first density. For
/// close densities it is at least about their W2.
double score_distance(const ScoreMap& first, const ScoreMap& second);

}  // namespace gaussgap::continuum
