#pragma once

#include <functional>
#include <vector>

#include "numerics/algebra/linear_algebra.hpp"

namespace gaussgap {

/// The squared distances between all pairs of some points, a tile at a time, so that memory is
/// linear in the points. Every rank holds all points and visits its share of the tiles.
class PairDistances {
 public:
  /// The points, one a row, should be centred, since the distances come from their inner products.
  PairDistances(const Matrix& points, Communicator ranks);

  /// Entry (i, j) of a tile is of the points first_row + i and first_column + j. Each pair occurs
  /// once; the other entries are infinite. Rounding may make a zero slightly negative. `visit` may
  /// overwrite the tile.
  using Visit = std::function<void(Index first_row, Index first_column, Matrix& tile)>;
  void for_each_tile(const Visit& visit) const;

  /// Collective. The exact median of the distances, not squared. A good `guess` saves passes over
  /// the pairs, and has no effect on the result.
  double median(double guess) const;

 private:
  struct Window;

  Window collect(double lower, double upper, std::size_t capacity) const;
  /// The squared distance with this many below it, and the next one if it was seen on the way.
  std::pair<double, std::optional<double>> select(double rank, double guess) const;
  double pair_count() const;

  Communicator ranks_;
  Matrix left_;                             ///< rows (x, |x|^2, 1)
  Matrix right_;                            ///< columns (-2 x, 1, |x|^2)
  mutable std::vector<Matrix> kept_tiles_;  ///< this rank's first tiles, up to a fixed size
};

}  // namespace gaussgap
