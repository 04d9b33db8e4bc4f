#include "transport/full_pricing.hpp"

#include <algorithm>
#include <tuple>

namespace gaussgap::transport {

void FullPricing::search_from(int side, std::vector<Arc>& arcs) {
  const Side& checked = sides_[side];
  const Side& other = sides_[1 - side];
  // A source's dual variable is its potential, and a target's the opposite.
  const Cost sign = side == 0 ? 1 : -1;
  const auto signed_potential = [&](Node node) { return sign * simplex_.potentials()[node]; };
  make_room(heights_, other.nodes.size());
  std::ranges::transform(other.nodes, heights_.begin(), signed_potential);
  std::optional<Envelope>& best = envelopes_[side];
  if (!best) best.emplace(simplex_.lattice(), other.cells, checked.cells);
  best->transform(heights_);
  for (std::size_t k = 0; k < checked.nodes.size(); ++k) {
    const Node node = checked.nodes[k];
    if ((*best)[k].value >= signed_potential(node)) continue;
    const Node partner = other.nodes[(*best)[k].index];
    arcs.push_back(side == 0 ? Arc{node, partner} : Arc{partner, node});
  }
}

std::vector<Arc> FullPricing::attractive_arcs() {
  std::vector<Arc> arcs;
  search_from(0, arcs);
  constexpr std::size_t sources_per_arc_of_many = 25;
  if (arcs.size() * sources_per_arc_of_many > sides_[0].nodes.size()) search_from(1, arcs);
  std::ranges::sort(arcs, [](const Arc& first, const Arc& second) {
    return std::tie(first.source, first.target) < std::tie(second.source, second.target);
  });
  return arcs;
}

}  // namespace gaussgap::transport
