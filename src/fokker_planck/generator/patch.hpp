#pragma once

#include <cstdlib>
#include <memory>

#include "grid/rows.hpp"

#if defined(__SSE2__)
#include <xmmintrin.h>
#endif

namespace gaussgap::fokker_planck {

/// The kernel works on this many cells at once: one cache line.
inline constexpr Index lanes = 8;

inline Index round_up_to_lanes(Index count) { return (count + lanes - 1) / lanes * lanes; }

/// The layout of arrays on a box of cells, with every row starting on a cache line. Along a
/// periodic axis the box may run past the grid's ends, and then stands for the cells' images.
class Patch {
 public:
  Patch() = default;
  Patch(const Grid& grid, const Box& box) : box_(box) {
    const Index last = box.last_axis();
    for (Index k = 0; k <= last; ++k) {
      const Axis& axis = grid.axes[k];
      wraps_[k] =
          axis.periodic() && axis.cells > 1 && box.start[k] == 0 && box.count[k] == axis.cells;
    }
    // A row that wraps keeps a copy of each end beside the other.
    Index extent = round_up_to_lanes(box.count[last] + (wraps_[last] ? 1 + lanes : 0));
    stride_[last] = 1;
    for (Index k = last - 1; k >= 0; --k) {
      stride_[k] = extent;
      extent *= box.count[k];
    }
    size_ = extent + 2 * lanes;
  }

  const Box& box() const { return box_; }
  /// The length of an array, which has a spare line at each end.
  Index size() const { return size_; }
  Index stride(Index axis) const { return stride_[axis]; }
  /// Whether the box's last cell along this axis is next to its first.
  bool wraps(Index axis) const { return wraps_[axis]; }

  Index offset(const Cell& cell) const {
    Index offset = lanes;
    for (Index k = 0; k < box_.dimension; ++k) offset += (cell[k] - box_.start[k]) * stride_[k];
    return offset;
  }

  /// From a cell's offset to its neighbour's, below (side 0) or above (1); 0 if it has none here.
  Index step(const Cell& cell, Index axis, int side) const {
    const Index direction = side == 0 ? -1 : 1;
    const Index end = side == 0 ? box_.start[axis] : box_.along(axis).end - 1;
    if (cell[axis] != end) return direction * stride_[axis];
    return wraps_[axis] ? -direction * (box_.count[axis] - 1) * stride_[axis] : 0;
  }

 private:
  Box box_;
  Cell stride_{};
  std::array<bool, max_grid_dimension> wraps_{};
  Index size_ = 0;
};

/// Reals that start on a cache line. The storage is kept when they shrink, since fresh pages
/// cost more than many products.
class AlignedArray {
 public:
  /// Arrays that are read together take different `lines`, under 64, so that they fall in
  /// different sets of the cache.
  void assign_zeros(Index size, Index lines = 0);

  double* data() { return first_; }
  const double* data() const { return first_; }
  Index size() const { return size_; }
  double& operator[](Index index) { return first_[index]; }
  double operator[](Index index) const { return first_[index]; }

 private:
  struct Free {
    void operator()(double* storage) const { std::free(storage); }
  };

  std::unique_ptr<double, Free> storage_;
  double* aligned_ = nullptr;
  Index capacity_ = 0;
  double* first_ = nullptr;
  Index size_ = 0;
};

/// While it lives, results below 1e-308 are zero. Some processors take a hundred times longer
/// over subnormal numbers, and the tails of a density are full of them.
class FlushSubnormals {
 public:
  FlushSubnormals(const FlushSubnormals&) = delete;
  FlushSubnormals& operator=(const FlushSubnormals&) = delete;
#if defined(__SSE2__)
  FlushSubnormals() : saved_(_mm_getcsr()) { _mm_setcsr(saved_ | _MM_FLUSH_ZERO_ON); }
  ~FlushSubnormals() { _mm_setcsr(saved_); }

 private:
  unsigned saved_;
#else
  FlushSubnormals() {}
#endif
};

}  // namespace gaussgap::fokker_planck
