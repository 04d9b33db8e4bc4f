#include "transport/levels.hpp"

#include <algorithm>
#include <numeric>
#include <span>

#include "transport/exchange.hpp"

namespace gaussgap::transport {
namespace {

Lattice halved(Lattice lattice, int axis) {
  lattice.extent[axis] = (lattice.extent[axis] + 1) / 2;
  lattice.weight[axis] *= 4;
  for (Point& block : lattice.blocks) block[axis] = (block[axis] + 1) / 2;
  return lattice;
}

/// The pairs of cells along an axis that make up this rank's slab of a coarser level.
struct CellPairs {
  /// Those that become one cell.
  CellPairs(const Communicator& ranks, const Lattice& lattice, int along)
      : fine(lattice), coarse(halved(lattice, along)), axis(along), slabs(ranks, coarse) {
    const auto fine_cell = [&](Index cell) {
      return std::min<Index>(cell / coarse.stride(0) * (axis == 0 ? 2 : 1) * fine.stride(0),
                             fine.size());
    };
    cells = {fine_cell(slabs.own().begin), fine_cell(slabs.own().end)};
  }

  /// Those of one side that become one block.
  CellPairs(const Communicator& ranks, const Lattice& lattice, int along, bool sources)
      : fine(lattice), coarse(lattice), axis(along), slabs(ranks, coarse), cells(slabs.own()) {
    gap = lattice.block(sources, axis);
    coarse.blocks[sources ? 1 : 0][axis] *= 2;
    if (axis == 0)
      cells.end = std::min<Index>(cells.end + Index{gap} * fine.stride(0), fine.size());
  }

  /// Calls visit(place in the slab, lower half, upper half or -1, coarse coordinate), in order.
  template <class Visit>
  void for_each(Visit visit) const {
    const Cell stride = fine.stride(axis);
    const Cell extent = fine.extent[axis];
    const Cell shrinking = coarse.extent == fine.extent ? 1 : 2;
    const auto first = static_cast<Cell>(slabs.own().begin);
    for (Cell row = first; row < slabs.own().end; row += stride) {
      const Cell along = row / stride % coarse.extent[axis];
      const Cell position = along * shrinking;
      if (position % (2 * gap) != 0) continue;
      const Cell lower = (row / stride / coarse.extent[axis] * extent + position) * stride;
      const bool paired = position + gap < extent;
      for (Cell k = 0; k < stride; ++k) {
        visit(row + k - first, lower + k, paired ? lower + k + gap * stride : -1, along);
      }
    }
  }

  Lattice fine;
  Lattice coarse;
  int axis;
  Slabs slabs;
  /// Of the fine lattice.
  Range cells;
  /// From the lower half to the upper.
  Cell gap = 1;
};

/// Collective. `slab` starts at the cell `first_held`.
std::vector<Mass> merge_pairs(const Communicator& ranks, const CellPairs& pairs,
                              const std::vector<Mass>& slab, Index first_held) {
  const std::vector<Mass> masses = fetch(ranks, slab, first_held, pairs.cells);
  std::vector<Mass> merged(pairs.slabs.own().size());
  const Index first = pairs.cells.begin;
  pairs.for_each([&](Cell place, Cell lower, Cell upper, Cell /*along*/) {
    merged[place] = masses[lower - first] + (upper < 0 ? 0 : masses[upper - first]);
  });
  return merged;
}

/// A flow as seen from one end.
struct Share {
  /// Where the other end lies along the axis being split.
  std::int32_t position;
  Cell other;
  Mass mass;
};

/// Splits every source in two, giving the lower half the flows whose targets lie lowest, which is
/// the cheapest way. The flows come back reversed, so that a second call splits the targets.
Plan split_and_reverse(const Plan& plan, const CellPairs& pairs, std::span<const Mass> masses,
                       const Lattice& others) {
  const Lattice& fine = pairs.fine;
  const int axis = pairs.axis;
  const auto [first_coarse, end_coarse] = pairs.slabs.own();
  const Index coarse_cells = end_coarse - first_coarse;
  std::vector<std::int32_t> start(coarse_cells + 2);
  for (const Flow& flow : plan) ++start[flow.source - first_coarse + 2];
  std::partial_sum(start.begin(), start.end(), start.begin());
  Buffer<Share> shares(plan.size());
  const Cell stride = others.stride(axis);
  const Cell extent = others.extent[axis];
  for (const Flow& flow : plan) {
    shares[start[flow.source - first_coarse + 1]++] = {flow.target / stride % extent, flow.target,
                                                       flow.mass};
  }

  const int scale = extent == fine.extent[axis] ? 2 : 1;
  Plan split;
  split.reserve(plan.size() + std::min<std::size_t>(plan.size(), coarse_cells));
  pairs.for_each([&](Cell coarse, Cell lower, Cell upper, Cell along) {
    const std::span own(shares.data() + start[coarse], shares.data() + start[coarse + 1]);
    if (own.empty()) return;
    if (fine.periodic[axis]) {
      for (Share& share : own)
        share.position = others.shortest(axis, share.position - scale * along);
    }
    std::ranges::sort(own, {}, &Share::position);
    Mass room = masses[lower - pairs.cells.begin];
    const bool has_upper = upper >= 0 && masses[upper - pairs.cells.begin] > 0;
    bool filling_lower = room > 0;
    for (const Share& share : own) {
      Mass rest = share.mass;
      if (filling_lower) {
        const Mass below = std::min(room, rest);
        split.push_back({share.other, lower, below});
        room -= below;
        rest -= below;
        filling_lower = room > 0 || !has_upper;
      }
      // The flow that fills the lower half joins the two, even if nothing is left of it.
      if (!filling_lower) split.push_back({share.other, upper, rest});
    }
  });
  return split;
}

/// Collective. The same for a plan that the ranks share.
Plan split_and_reverse(const Communicator& ranks, Plan plan, const CellPairs& pairs,
                       const std::vector<Mass>& slab, Index first_held, const Lattice& others) {
  plan = exchange(ranks, std::move(plan),
                  [&](const Flow& flow) { return pairs.slabs.owner(flow.source); });
  const std::vector<Mass> masses = fetch(ranks, slab, first_held, pairs.cells);
  ranks.agree([&] { plan = split_and_reverse(plan, pairs, masses, others); });
  return plan;
}

Plan reversed(Plan plan) {
  for (Flow& flow : plan) std::swap(flow.source, flow.target);
  return plan;
}

}  // namespace

int narrowest_axis(const Lattice& lattice) {
  const auto squared_width = [&](int axis) {
    return lattice.weight[axis] * lattice.widest_block(axis) * lattice.widest_block(axis);
  };
  int narrowest = -1;
  for (int axis = 0; axis < lattice.dimension; ++axis) {
    if (lattice.extent[axis] == 1) continue;
    if (narrowest < 0 || squared_width(axis) < squared_width(narrowest)) narrowest = axis;
  }
  return narrowest;
}

Problem halve(const Communicator& ranks, const Problem& fine, int axis) {
  const CellPairs pairs(ranks, fine.lattice, axis);
  return {pairs.coarse, merge_pairs(ranks, pairs, fine.source, fine.first),
          merge_pairs(ranks, pairs, fine.target, fine.first), pairs.slabs.own().begin};
}

Plan refine(const Communicator& ranks, Plan plan, const Problem& fine, int axis) {
  const CellPairs pairs(ranks, fine.lattice, axis);
  plan = split_and_reverse(ranks, std::move(plan), pairs, fine.source, fine.first, pairs.coarse);
  return split_and_reverse(ranks, std::move(plan), pairs, fine.target, fine.first, fine.lattice);
}

Problem merge_blocks(const Communicator& ranks, const Problem& fine, int axis, bool sources) {
  const CellPairs pairs(ranks, fine.lattice, axis, sources);
  const auto side = [&](const std::vector<Mass>& masses, bool merged) {
    return merged ? merge_pairs(ranks, pairs, masses, fine.first) : masses;
  };
  return {pairs.coarse, side(fine.source, sources), side(fine.target, !sources), fine.first};
}

Plan split_blocks(const Communicator& ranks, Plan plan, const Problem& fine, int axis,
                  bool sources) {
  const CellPairs pairs(ranks, fine.lattice, axis, sources);
  const auto split = [&](Plan flows, const std::vector<Mass>& masses) {
    return split_and_reverse(ranks, std::move(flows), pairs, masses, fine.first, fine.lattice);
  };
  return sources ? reversed(split(std::move(plan), fine.source))
                 : split(reversed(std::move(plan)), fine.target);
}

}  // namespace gaussgap::transport
