#pragma once

#include <cstdint>
#include <vector>

#include "gaussian/whitened.hpp"
#include "target/wells.hpp"

namespace gaussgap::sampling {

/// A Gaussian with a lower triangular factor, which unlike others is unique, and the coordinates
/// in which it is standard.
class Frame {
 public:
  explicit Frame(const FactoredGaussian& law);

  const FactoredGaussian& law() const { return law_; }
  Matrix whiten(const PointsIn& points) const;
  /// Another Gaussian in these coordinates.
  FactoredGaussian whiten(const FactoredGaussian& other) const;
  /// Less the constant that all Gaussians of this dimension share.
  Vector log_density(const PointsIn& points) const;

 private:
  FactoredGaussian law_;
  Matrix inverse_;
};

/// The law that importance sampling draws from and chains jump by: a fit, mixed with a Gaussian for
/// each well of the target that the fit does not cover.
class Proposal {
 public:
  Proposal(const Frame& fit, const std::vector<Well>& wells, std::uint64_t seed);

  const Frame& fit() const { return parts_.front(); }
  bool is_mixture() const { return parts_.size() > 1; }
  /// Whether there are more distant wells that matter than it takes in.
  bool omits_wells() const { return omits_wells_; }
  /// The least share of the target's mass in a well that is far enough to move its moments.
  double rarest_share() const { return rarest_share_; }

  /// The same `batch` gives the same draws, and another gives independent ones.
  Matrix draw(Index batch, Index count) const;
  /// As Frame's.
  Vector log_density(const PointsIn& points) const;

 private:
  std::vector<Frame> parts_;
  Vector shares_;
  std::uint64_t seed_;
  bool omits_wells_ = false;
  double rarest_share_ = 1;
};

}  // namespace gaussgap::sampling
