#include "transport/envelope.hpp"

namespace gaussgap::transport {
namespace {

constexpr Minimum no_minimum{unreachable, -1};

/// The envelope of parabolas weight * (x - centre)^2 + height, added from left to right.
///
/// Less weight * x^2 they are lines, so this is the lower hull of (centre, lifted height).
class Parabolas {
 public:
  Parabolas(Cost weight, std::size_t capacity) : weight_(weight), hull_(capacity + 1) {}

  void clear() { count_ = 0; }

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
    if (count_ == 0) {
      for (std::size_t k = 0; k < at.size(); ++k) out[k * stride] = no_minimum;
      return;
    }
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

}  // namespace

Envelope::Span::Span(const Lattice& lattice, std::span<const Cell> cells) : places(cells.size()) {
  std::array<std::vector<std::int32_t>, 4> part_of_place;
  for (int axis = 0; axis < lattice.dimension; ++axis) {
    part_of_place[axis].resize(lattice.extent[axis]);
  }
  for (const Cell cell : cells) {
    const Point point = lattice.point(cell);
    for (int axis = 0; axis < lattice.dimension; ++axis) part_of_place[axis][point[axis]] = 1;
  }
  for (int axis = lattice.dimension - 1; axis >= 0; --axis) {
    for (std::int32_t coordinate = 0; coordinate < lattice.extent[axis]; ++coordinate) {
      if (part_of_place[axis][coordinate] == 0) continue;
      part_of_place[axis][coordinate] = static_cast<std::int32_t>(coordinates[axis].size() * size);
      coordinates[axis].push_back(coordinate);
    }
    size *= coordinates[axis].size();
  }
  for (std::size_t k = 0; k < cells.size(); ++k) {
    const Point point = lattice.point(cells[k]);
    places[k] = 0;
    for (int axis = 0; axis < lattice.dimension; ++axis) {
      places[k] += part_of_place[axis][point[axis]];
    }
  }
}

Envelope::Envelope(const Lattice& lattice, std::span<const Cell> from, std::span<const Cell> at)
    : lattice_(lattice), inputs_(lattice, from), outputs_(lattice, at) {}

void Envelope::transform(std::span<const Cost> heights) {
  if (outputs_.size == 0) return;
  array_.assign(inputs_.size, no_minimum);
  for (std::size_t k = 0; k < heights.size(); ++k) {
    array_[inputs_.places[k]] = {heights[k], static_cast<std::int32_t>(k)};
  }
  for (int axis = lattice_.dimension - 1; axis >= 0; --axis) transform_last_axis(axis);
}

/// The array's last axis becomes its first, so that every pass reads in order.
void Envelope::transform_last_axis(int axis) {
  const std::span<const std::int32_t> from = inputs_.coordinates[axis];
  const std::span<const std::int32_t> at = outputs_.coordinates[axis];
  const std::size_t lines = array_.size() / from.size();
  make_room(spare_, lines * at.size());
  const std::int32_t period = lattice_.extent[axis];
  const int images = lattice_.periodic[axis] ? 1 : 0;
  Parabolas parabolas(lattice_.weight[axis], from.size() * (1 + 2 * images));
  for (std::size_t line = 0; line < lines; ++line) {
    parabolas.clear();
    const Minimum* vertices = &array_[line * from.size()];
    for (int image = -images; image <= images; ++image) {
      for (std::size_t k = 0; k < from.size(); ++k) {
        if (vertices[k].index >= 0) parabolas.add(from[k] + image * period, vertices[k]);
      }
    }
    parabolas.evaluate(at, &spare_[line], lines);
  }
  array_.swap(spare_);
}

}  // namespace gaussgap::transport
