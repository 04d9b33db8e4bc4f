#include "transport/full_pricing.hpp"

#include <algorithm>
#include <tuple>

namespace gaussgap::transport {

FullPricing::FullPricing(const Communicator& ranks, const Simplex& simplex)
    : ranks_(ranks), simplex_(simplex) {
  ranks.on_root([&] {
    const Forest& forest = simplex.forest();
    for (Side& side : sides_) {
      side.nodes.reserve(forest.size());
      side.cells.reserve(forest.size());
    }
    for (Node node = 0; node < forest.size(); ++node) {
      Side& side = sides_[forest.is_source(node) ? 0 : 1];
      side.nodes.push_back(node);
      side.cells.push_back(forest.cell(node));
    }
    for (Side& side : sides_) side.heights.resize(side.nodes.size());
  });
  for (Side& side : sides_) {
    ranks.broadcast_resizing(side.nodes);
    ranks.broadcast_resizing(side.cells);
  }
}

void FullPricing::prepare(int side) {
  Side& checked = sides_[side];
  const Lattice& lattice = simplex_.lattice();
  std::vector<std::uint8_t> is_own(lattice.extent[lattice.dimension - 1]);
  for (std::size_t k = ranks_.rank(); k < is_own.size(); k += ranks_.size()) is_own[k] = 1;
  Buffer<Cell> cells(checked.cells.size());
  checked.own.resize(cells.size());
  std::size_t count = 0;
  for (std::int32_t place = 0; place < std::ssize(cells); ++place) {
    checked.own[count] = place;
    cells[count] = checked.cells[place];
    count += is_own[cells[count] % static_cast<Cell>(is_own.size())];
  }
  checked.own.resize(count);
  checked.envelope.emplace(lattice, sides_[1 - side].cells, std::span(cells).first(count));
}

void FullPricing::search_from(int side, std::vector<Arc>& arcs) {
  Side& checked = sides_[side];
  const Side& other = sides_[1 - side];
  std::vector<double> found;
  ranks_.agree([&] {
    if (!checked.envelope) prepare(side);
    checked.envelope->transform(other.heights);
    for (std::size_t k = 0; k < checked.own.size(); ++k) {
      const Minimum& least = (*checked.envelope)[k];
      if (least.value + checked.heights[checked.own[k]] >= 0) continue;
      found.push_back(checked.nodes[checked.own[k]]);
      found.push_back(other.nodes[least.index]);
    }
  });
  found = ranks_.concatenate(found);
  for (std::size_t k = 0; k < found.size(); k += 2) {
    arcs.push_back({static_cast<Node>(found[k + side]), static_cast<Node>(found[k + 1 - side])});
  }
}

std::vector<Arc> FullPricing::attractive_arcs() {
  for (const int side : {0, 1}) {
    Side& nodes = sides_[side];
    for (std::size_t place = 0; ranks_.is_root() && place < nodes.nodes.size(); ++place) {
      nodes.heights[place] = (2 * side - 1) * simplex_.potentials()[nodes.nodes[place]];
    }
    ranks_.broadcast_resizing(nodes.heights);
  }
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
