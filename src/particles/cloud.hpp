#pragma once

#include <functional>
#include <string>

#include "gaussian/gaussian.hpp"
#include "particles/random_stream.hpp"

namespace gaussgap {

/// Squares of larger coordinates could overflow, so a particle beyond this counts as not finite.
inline constexpr double farthest_particle = 1e140;

struct ParticleOptions {
  double step = 0;
  std::uint64_t seed = 0;
  double end = 0;  ///< the last time that will be asked for
};

/// Particles, divided among the ranks in whole blocks. The blocks depend on the number of particles
/// and the dimension alone, so a target sees the same batches on any number of ranks.
class Cloud {
 public:
  /// Independent draws from `law`.
  Cloud(const Gaussian& law, Index count, std::uint64_t seed, Communicator ranks);

  Index count() const { return count_; }
  Index dimension() const { return positions_.cols(); }
  const Communicator& ranks() const { return ranks_; }
  /// This rank's particles, one a row, and their numbers. A rank may have none.
  Matrix& positions() { return positions_; }
  const Matrix& positions() const { return positions_; }
  Range owned() const { return owned_; }

  /// Calls `visit(row, count)` for each of this rank's blocks, with its first row in positions().
  void for_each_block(const std::function<void(Index, Index)>& visit) const;

  /// This rank's part of the row-major array of all particles.
  Block block() const;
  std::vector<double> row_major() const;

  // All that follows is collective.

  /// The sample's mean and its unbiased covariance.
  Moments moments() const;
  /// Every rank's particles.
  Matrix gather() const;
  void persist(State& state);

 private:
  Communicator ranks_;
  Index count_;
  Index block_size_;
  Range owned_;
  Matrix positions_;
};

/// The first row with a coordinate that is not finite, or -1.
Index first_lost_row(const PointsIn& positions);

/// "(1.5, -2)", for messages.
std::string describe_particle(const PointsIn& positions, Index row);

}  // namespace gaussgap
