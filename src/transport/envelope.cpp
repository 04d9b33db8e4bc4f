#include "transport/envelope.hpp"

#include <algorithm>

namespace gaussgap::transport {
namespace {

/// The smallest product of coordinate sets that holds some points.
class Span {
 public:
  Span(int dimension, std::span<const Point> points) : dimension_(dimension) {
    for (int axis = 0; axis < dimension; ++axis) {
      std::int32_t lowest = points[0][axis];
      std::int32_t highest = lowest;
      for (const Point& point : points) {
        lowest = std::min(lowest, point[axis]);
        highest = std::max(highest, point[axis]);
      }
      lowest_[axis] = lowest;
      std::vector<std::int32_t>& rank = rank_[axis];
      rank.resize(highest - lowest + 1);
      for (const Point& point : points) rank[point[axis] - lowest] = 1;
      used_[axis].reserve(rank.size());
      for (std::int32_t coordinate = lowest; coordinate <= highest; ++coordinate) {
        if (rank[coordinate - lowest] == 0) continue;
        rank[coordinate - lowest] = static_cast<std::int32_t>(used_[axis].size());
        used_[axis].push_back(coordinate);
      }
    }
  }

  std::span<const std::int32_t> used(int axis) const { return used_[axis]; }

  std::size_t size() const {
    std::size_t size = 1;
    for (int axis = 0; axis < dimension_; ++axis) size *= used_[axis].size();
    return size;
  }

  std::size_t index(const Point& point) const {
    std::size_t index = 0;
    for (int axis = 0; axis < dimension_; ++axis) {
      index = index * used_[axis].size() + rank_[axis][point[axis] - lowest_[axis]];
    }
    return index;
  }

 private:
  int dimension_;
  Point lowest_{};
  std::array<std::vector<std::int32_t>, 4> used_;
  std::array<std::vector<std::int32_t>, 4> rank_;
};

/// The envelope of parabolas weight * (x - centre)^2 + height, added from left to right.
///
/// Less weight * x^2 they are lines, so this is the lower hull of (centre, lifted height).
class Parabolas {
 public:
  Parabolas(Cost weight, std::size_t capacity) : weight_(weight), hull_(capacity + 1) {}

  void clear() { count_ = 0; }
  bool empty() const { return count_ == 0; }

  void add(std::int32_t centre, const Minimum& vertex) {
    const Cost lifted = vertex.value + weight_ * centre * centre;
    while (count_ >= 2) {
      const Vertex& last = hull_[count_ - 1];
      const Vertex& before = hull_[count_ - 2];
      if (Wide{last.lifted - before.lifted} * (centre - last.centre) <=
          Wide{lifted - last.lifted} * (last.centre - before.centre)) {
        break;
      }
      --count_;
    }
    hull_[count_++] = {lifted, centre, vertex.index};
  }

  /// `at` must be ascending.
  void evaluate(std::span<const std::int32_t> at, Minimum* out, std::size_t stride) {
    hull_[count_] = {unreachable, 0, -1};
    const Vertex* lowest = hull_.data();
    for (const std::int32_t x : at) {
      const Cost slope = 2 * weight_ * x;
      Cost value = lowest->lifted - slope * lowest->centre;
      for (Cost next; (next = lowest[1].lifted - slope * lowest[1].centre) <= value; ++lowest) {
        value = next;
      }
      *out = {value + weight_ * x * x, lowest->index};
      out += stride;
    }
  }

 private:
  struct Vertex {
    Cost lifted;
    std::int32_t centre;
    std::int32_t index;
  };

  Cost weight_;
  std::vector<Vertex> hull_;
  std::size_t count_ = 0;
};

/// Transforms along the array's last axis, which becomes its first.
Buffer<Minimum> transform_last_axis(const Lattice& lattice, int axis,
                                    std::span<const Minimum> array,
                                    std::span<const std::int32_t> from,
                                    std::span<const std::int32_t> at) {
  const std::size_t lines = array.size() / from.size();
  Buffer<Minimum> result(lines * at.size());
  const std::int32_t period = lattice.extent[axis];
  const int images = lattice.periodic[axis] ? 1 : 0;
  Parabolas parabolas(lattice.weight[axis], from.size() * (1 + 2 * images));
  for (std::size_t line = 0; line < lines; ++line) {
    parabolas.clear();
    const Minimum* vertices = &array[line * from.size()];
    for (int image = -images; image <= images; ++image) {
      for (std::size_t k = 0; k < from.size(); ++k) {
        if (vertices[k].index >= 0) parabolas.add(from[k] + image * period, vertices[k]);
      }
    }
    if (!parabolas.empty()) parabolas.evaluate(at, &result[line], lines);
  }
  return result;
}

}  // namespace

Buffer<Minimum> lower_envelope(const Lattice& lattice, std::span<const Point> from,
                               std::span<const Cost> heights, std::span<const Point> at) {
  const Span inputs(lattice.dimension, from);
  const Span outputs(lattice.dimension, at);
  Buffer<Minimum> array(inputs.size());
  for (std::size_t k = 0; k < from.size(); ++k) {
    array[inputs.index(from[k])] = {heights[k], static_cast<std::int32_t>(k)};
  }
  for (int axis = lattice.dimension - 1; axis >= 0; --axis) {
    array = transform_last_axis(lattice, axis, array, inputs.used(axis), outputs.used(axis));
  }
  Buffer<Minimum> minima(at.size());
  for (std::size_t k = 0; k < at.size(); ++k) minima[k] = array[outputs.index(at[k])];
  return minima;
}

}  // namespace gaussgap::transport
