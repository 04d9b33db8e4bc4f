#pragma once

#include "bracket/chain/chain_fit.hpp"

// Enclosed integrals of one site's functions. docs/theory/bracket.md has the notation.
namespace gaussgap::bracket {

/// The levels at which a may be clamped, as shares of 1 / (beta l).
inline constexpr std::array<double, 5> clamp_levels{0.1, 0.2, 0.4, 0.8, 100};

/// The root mean square of a function, the fourth root of its fourth moment, and its greatest size.
struct Norms {
  double second = 0;
  double fourth = 0;
  double greatest = 0;
};

/// Upper bounds that hold at every time of a slab. Norms are root mean squares.
struct SiteNorms {
  double defect = 0;        ///< f; infinite unless the map is proved to rise
  double slope_change = 0;  ///< J - l
  double steepest = 0;      ///< J
  double inverse_line = 0;  ///< 1 / l
  double bulge = 0;         ///< h
  double bulge_left = 0;    ///< h - (z k - k')
  Norms kernel;             ///< k
  Norms mobility;           ///< a
  /// Each level, and what of a lies beyond it.
  std::array<double, clamp_levels.size()> levels{};
  std::array<double, clamp_levels.size()> excess{};
};

/// One for each of `slabs` equal parts of the step, which is a power of two.
std::vector<SiteNorms> site_norms(const ChainForm& form, const ChainSteps& path, Index step,
                                  Index site, int slabs);

/// A site's map at one time, against two lines.
struct SiteComparison {
  double bulge = 0;         ///< at least the norm of the map less the first line
  double affine_part = 0;   ///< at least that of the affine part of this difference
  double least_to_law = 0;  ///< at most the norm of the map less the second line
};

/// A line is the value at 0, less the path's origin, and the slope.
SiteComparison compare_site(const ChainSteps& path, Index step, Index site, double time,
                            const Eigen::Vector2d& own_line, const Eigen::Vector2d& other_line);

}  // namespace gaussgap::bracket
