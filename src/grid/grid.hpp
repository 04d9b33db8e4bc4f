#pragma once

#include <array>
#include <vector>

#include "parallel/communicator.hpp"

namespace gaussgap {

enum class Boundary { open, reflecting, periodic };

/// What one end of an axis does, where its Boundary is `reflecting` but for this.
enum class Wall { reflecting, absorbing, open };

/// Equal cells on [lower, upper].
struct Axis {
  double lower = 0;
  double upper = 1;
  Index cells = 1;
  Boundary boundary = Boundary::open;
  std::array<Wall, 2> walls{};  ///< the lower and the upper

  double spacing() const { return (upper - lower) / static_cast<double>(cells); }
  double centre(Index cell) const { return lower + (static_cast<double>(cell) + 0.5) * spacing(); }
  bool periodic() const { return boundary == Boundary::periodic; }
  bool open(int side) const { return boundary == Boundary::open || walls[side] == Wall::open; }
  bool absorbs(int side) const { return walls[side] == Wall::absorbing; }
};

/// A cell-centred box. Arrays on it are row-major: the first axis is the slowest.
struct Grid {
  std::vector<Axis> axes;

  Index dimension() const { return static_cast<Index>(axes.size()); }
  Index size() const;
  std::vector<Index> shape() const;
  /// Whether the box stands for all of R^d.
  bool open() const;
  /// Whether any wall does.
  bool absorbs() const;
  double cell_volume() const;
};

}  // namespace gaussgap
