#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <vector>

#include "base/index.hpp"
#include "transport/buffer.hpp"

/// The transport problem in integers, in which every comparison is exact.
namespace gaussgap::transport {

using Cell = std::int32_t;
using Mass = std::int64_t;
using Cost = std::int64_t;
__extension__ using Wide = __int128;
using Point = std::array<std::int32_t, 4>;

/// What the masses of either side sum to.
constexpr Mass total_mass = Mass{1} << 60;
/// No cost exceeds this, which leaves room in 64 bits for the potentials.
constexpr Cost cost_limit = Cost{1} << 56;
/// Stands for an infinite cost.
constexpr Cost unreachable = Cost{1} << 62;

/// A row-major grid on which moving by `step` costs the sum of weight[k] * step[k]^2.
struct Lattice {
  int dimension = 0;
  Point extent{1, 1, 1, 1};
  std::array<Cost, 4> weight{};
  std::array<bool, 4> periodic{};
  /// On a coarse level one side may be merged into blocks of so many cells, whose mass lies in
  /// their first cell. That changes the cost of every plan alike. The targets' come first.
  std::array<Point, 2> blocks{Point{1, 1, 1, 1}, Point{1, 1, 1, 1}};

  bool operator==(const Lattice&) const = default;

  Cell size() const { return extent[0] * extent[1] * extent[2] * extent[3]; }

  Cell block(bool sources, int axis) const { return blocks[sources ? 1 : 0][axis]; }
  bool has_blocks() const { return blocks[0] != blocks[1]; }
  Cell widest_block(int axis) const { return std::max(blocks[0][axis], blocks[1][axis]); }

  Cell stride(int axis) const {
    Cell stride = 1;
    for (int later = axis + 1; later < dimension; ++later) stride *= extent[later];
    return stride;
  }

  Point point(Cell cell) const {
    Point point{};
    for (int axis = dimension - 1; axis > 0; --axis) {
      point[axis] = cell % extent[axis];
      cell /= extent[axis];
    }
    point[0] = cell;
    return point;
  }

  /// A difference of coordinates, taken the shorter way round.
  std::int32_t shortest(int axis, std::int32_t step) const {
    if (!periodic[axis] || 2 * std::abs(step) <= extent[axis]) return step;
    return step > 0 ? step - extent[axis] : step + extent[axis];
  }

  Cost cost(const Point& from, const Point& to) const {
    Cost cost = 0;
    for (int axis = 0; axis < dimension; ++axis) {
      const Cost step = shortest(axis, to[axis] - from[axis]);
      cost += weight[axis] * step * step;
    }
    return cost;
  }
};

/// Mass on its way between two cells that both hold some. A flow of zero is a hint that the arc is
/// tight, which ties together the potentials of parts that exchange no mass.
struct Flow {
  Cell source;
  Cell target;
  Mass mass;
};

using Plan = Buffer<Flow>;

/// The masses are those of this rank's slab, which starts at the cell `first`.
struct Problem {
  Lattice lattice;
  std::vector<Mass> source;
  std::vector<Mass> target;
  Index first = 0;
};

/// A plan and its dual: source_potential[i] + target_potential[j] <= cost(i, j). A rank has any
/// part of the plan, and its slab of both arrays, which hold -unreachable where there is no mass.
struct Solution {
  Plan plan;
  std::vector<Cost> source_potential;
  std::vector<Cost> target_potential;
};

}  // namespace gaussgap::transport
