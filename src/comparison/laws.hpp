#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "comparison/queue.hpp"
#include "gaussian/gaussian.hpp"

namespace gaussgap {

/// Where a method stands, in one of three forms. Pointers last until it advances.
struct Law {
  std::vector<double> weights;  ///< with `components`, a Gaussian or a mixture
  std::vector<Gaussian> components;
  const Matrix* particles = nullptr;  ///< this rank's, one a row; all weigh the same
  const Field* masses = nullptr;
};

}  // namespace gaussgap

/// Puts any method's law on the Fokker-Planck grid, so that it can be set against the flow.
namespace gaussgap::w2 {

/// A law's place on a grid with the spacings of the flow's.
struct Placement {
  /// The flow's grid, widened to hold the law; none if that would take too many cells. Walls that
  /// are part of the problem stay for a Gaussian or a mixture, which is restricted to the box.
  std::optional<Grid> grid;
  /// The mass outside the flow's own box: for Gaussians, the sum of the tails past each wall.
  double mass_outside = 0;
  Index particles = 0;  ///< on all ranks
};

/// Collective.
Placement place(const Law& law, const Grid& grid, const Communicator& ranks);

/// The law's masses on its placement's grid, for the next task of `queue`. Collective.
LazyMasses masses_of(const Law& law, const Grid& grid, const Queue& queue,
                     const Communicator& ranks);

/// The logarithm of a Gaussian's or a mixture's density.
PointFunction log_density_of(const Law& law);

/// Masses on `grid`, moved to a widening of it.
LazyMasses widened(std::vector<double> masses, const Grid& grid, const Grid& wider);

/// The histogram of `count` independent draws from the masses.
std::vector<double> histogram_of_draws(std::vector<double> masses, Index count, std::uint64_t seed);

}  // namespace gaussgap::w2
