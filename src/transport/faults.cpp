#include "transport/faults.hpp"

#include <array>

namespace gaussgap::transport {

Faults::Faults(const Neighbours& neighbours, const Potentials& potentials)
    : potentials_(potentials), first_border_{0} {
  std::vector<Node> last_seen_from(neighbours.chunks(), -1);
  for (Node chunk = 0; chunk < neighbours.chunks(); ++chunk) {
    last_seen_from[chunk] = chunk;
    std::array<Node, 8 * Neighbours::chunk_size + 1> others;
    int count = 0;
    neighbours.for_each_beside(chunk, [&](Node other) {
      others[count] = other;
      count += last_seen_from[other] != chunk ? 1 : 0;
      last_seen_from[other] = chunk;
    });
    for (int k = 0; k < count; ++k)
      borders_.push_back({sample(others[k]) - sample(chunk), others[k]});
    first_border_.push_back(static_cast<std::int32_t>(borders_.size()));
  }
}

bool Faults::crosses(Node chunk) const {
  const Cost own = sample(chunk);
  Cost changes = 0;
  for (std::int32_t k = first_border_[chunk]; k < first_border_[chunk + 1]; ++k) {
    changes |= (sample(borders_[k].other) - own) ^ borders_[k].rise;
  }
  return changes != 0;
}

void Faults::clear(Node chunk) {
  const Cost own = sample(chunk);
  for (std::int32_t k = first_border_[chunk]; k < first_border_[chunk + 1]; ++k) {
    Border& border = borders_[k];
    const Cost rise = sample(border.other) - own;
    if (rise != border.rise) suspects_.push_back(border.other);
    border.rise = rise;
  }
}

Node Faults::next_suspect() {
  while (!suspects_.empty()) {
    const Node chunk = suspects_.back();
    suspects_.pop_back();
    if (crosses(chunk)) return chunk;
  }
  return -1;
}

}  // namespace gaussgap::transport
