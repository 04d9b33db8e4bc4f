#pragma once

#include <array>
#include <span>
#include <vector>

#include "transport/lattice.hpp"

namespace gaussgap::transport {

/// The least of cost(x, y) + height(y) over some cells y, and the place of that y among them.
struct Minimum {
  Cost value;
  std::int32_t index;
};

/// The c-transform from one set of cells to another.
///
/// The cost is a sum over the axes, so this is a lower envelope of parabolas along each axis in
/// turn. It is exact, and linear in the size of the grid spanned by the coordinates in use.
class Envelope {
 public:
  /// `from` must not be empty.
  Envelope(const Lattice& lattice, std::span<const Cell> from, std::span<const Cell> at);

  /// Takes one height for each cell of `from`.
  void transform(std::span<const Cost> heights);
  /// The last transform at the cell at[k].
  const Minimum& operator[](std::size_t k) const { return array_[outputs_.places[k]]; }

 private:
  /// The smallest product of sets of coordinates that holds some cells, and their places in it.
  struct Span {
    Span(const Lattice& lattice, std::span<const Cell> cells);

    std::array<std::vector<std::int32_t>, 4> coordinates;
    Buffer<std::int32_t> places;
    std::size_t size = 1;
  };

  void transform_last_axis(int axis);

  Lattice lattice_;
  Span inputs_;
  Span outputs_;
  Buffer<Minimum> array_;
  Buffer<Minimum> spare_;
};

}  // namespace gaussgap::transport
