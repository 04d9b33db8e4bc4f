#pragma once

#include <array>
#include <vector>

#include "gaussian/gaussian.hpp"

namespace gaussgap {

/// Above this, adaptive quadrature is too slow for every stage of every step.
inline constexpr Index most_adaptive_directions = 3;

/// Which of the sets of quasi-random points to use, where adaptive quadrature is out of reach.
struct MixtureSample {
  Index replica = 0;  ///< those after 0 only measure its error, and have a quarter of its points
  Index points = 0;   ///< at least; 0 for the default
};

/// For each component, how often a lattice rule has been refined along each of three axes. Its
/// share of the density turns sharply along few of them, so that beats adaptive quadrature.
using PushLattices = std::vector<std::array<int, most_adaptive_directions>>;

/// How the components of an equally weighted mixture p push each other: the rates of their moments
/// under the field grad log (own density / p).
struct MixturePushes {
  std::vector<Moments> rates;
  bool sampled = false;
};

/// Collective. They meet the tolerance if the components differ along at most three directions, and
/// are otherwise sampled. Either way they leave the mixture's own moments exactly at rest. Empty
/// `lattices` are set to ones that meet the tolerance, which also serve for nearby mixtures.
MixturePushes mixture_pushes(const std::vector<Gaussian>& components, double tolerance,
                             const MixtureSample& sample, PushLattices& lattices,
                             const Communicator& ranks);

/// Of an equally weighted mixture.
Moments mixture_moments(const std::vector<Gaussian>& components);

}  // namespace gaussgap
