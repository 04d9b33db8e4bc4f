#pragma once

#include "particles/random_stream.hpp"
#include "target/dynamics.hpp"

namespace gaussgap {

/// The term C dB of a Dynamics, which must outlive it.
class Noise {
 public:
  Noise(const Dynamics& dynamics, std::uint64_t seed);

  /// That term over a step that starts at `points`, which are the particles from `first` on.
  void draw(Index draw, Index first, const PointsIn& points, double time, double step,
            Matrix& kicks) const;
  /// The same for a diagonal diffusion that is alike at all points, with this integral over the
  /// step. `kicks` has its size already.
  void draw(Index draw, Index first, const Vector& integral, Matrix& kicks) const;

 private:
  const Dynamics* dynamics_;
  RandomStream stream_;
  std::optional<Matrix> constant_;  ///< C
  bool isotropic_ = false;
};

}  // namespace gaussgap
