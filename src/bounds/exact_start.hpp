#pragma once

#include <cmath>
#include <memory>
#include <optional>

#include "target/tail_lemma.hpp"

namespace gaussgap {

/// What is proved of the law from which the exact flow starts, beside the Gaussian flow's `start`.
struct ExactStart {
  double distance = INFINITY;  ///< at least the W2 between the two
  std::optional<Moments> moments;
  bool enclosed = true;  ///< false if the distance rests on estimated integrals
  std::optional<StartSpread> spread = {};
  std::optional<Gaussian> law = {};  ///< if it is a Gaussian, which then stands for the spread

  static ExactStart gaussian(const Gaussian& exact, const Gaussian& start);
  /// The uniform law on a box, which may be a point.
  static ExactStart uniform(const Vector& lower, const Vector& upper, const Gaussian& start);
  /// The density exp(-potential), through that potential's own constants. Collective.
  static ExactStart density(std::shared_ptr<const Potential> potential, const Gaussian& start,
                            const Communicator& ranks);
};

}  // namespace gaussgap
