#pragma once

#include <cstdint>

#include "numerics/algebra/linear_algebra.hpp"

namespace gaussgap {

/// Blocks of particles start at multiples of this.
inline constexpr Index particle_alignment = 32;

/// Counter-based random numbers (Threefry 4x32): each is a function of the seed, its use, the
/// draw, the particle and the coordinate. So there is no state to save, and no rank matters.
class RandomStream {
 public:
  enum class Use : std::uint32_t { start, noise, acceptance };

  RandomStream(std::uint64_t seed, Use use) : seed_(seed), use_(use) {}

  /// Standard normals times `scale`, one row a particle from `first`, a multiple of
  /// particle_alignment.
  void normals(Index draw, Index first, MatrixOut values, double scale = 1) const;
  /// Likewise logarithms of uniforms on (0, 1), one a particle.
  void log_uniforms(Index draw, Index first, VectorOut values) const;

 private:
  std::uint64_t seed_;
  Use use_;
};

}  // namespace gaussgap
