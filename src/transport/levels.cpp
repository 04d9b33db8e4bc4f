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
  return lattice;
}

/// The pairs of cells along an axis that make up this rank's slab of the coarser lattice.
struct CellPairs {
  CellPairs(const Communicator& ranks, const Lattice& lattice, int along)
      : fine(lattice), coarse(halved(lattice, along)), axis(along), slabs(ranks, coarse) {
    const auto fine_cell = [&](Index cell) {
      return std::min<Index>(cell / coarse.stride(0) * (axis == 0 ? 2 : 1) * fine.stride(0),
                             fine.size());
    };
    cells = {fine_cell(slabs.own().begin), fine_cell(slabs.own().end)};
  }

  /// Calls visit(place in the slab, lower half, upper half or -1, coarse coordinate), in order.
  template <class Visit>
  void for_each(Visit visit) const {
    const Cell stride = fine.stride(axis);
    const Cell extent = fine.extent[axis];
    Cell place = 0;
    auto first = static_cast<Cell>(cells.begin);
    for (Cell along = first / stride % extent; first < cells.end;) {
      const bool paired = along + 1 < extent;
      for (Cell lower = first; lower < first + stride; ++lower) {
        visit(place++, lower, paired ? lower + stride : -1, along / 2);
      }
      first += paired ? 2 * stride : stride;
      along = along + 2 < extent ? along + 2 : 0;
    }
  }

  Lattice fine;
  Lattice coarse;
  int axis;
  Slabs slabs;
  /// Of the fine lattice.
  Range cells;
};

std::vector<Mass> merge_pairs(const CellPairs& pairs, std::span<const Mass> masses) {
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

}  // namespace

int narrowest_axis(const Lattice& lattice) {
  int narrowest = -1;
  for (int axis = 0; axis < lattice.dimension; ++axis) {
    if (lattice.extent[axis] == 1) continue;
    if (narrowest < 0 || lattice.weight[axis] < lattice.weight[narrowest]) narrowest = axis;
  }
  return narrowest;
}

Problem halve(const Communicator& ranks, const Problem& fine, int axis) {
  const CellPairs pairs(ranks, fine.lattice, axis);
  const auto merged = [&](const std::vector<Mass>& masses) {
    return merge_pairs(pairs, fetch(ranks, masses, fine.first, pairs.cells));
  };
  return {pairs.coarse, merged(fine.source), merged(fine.target), pairs.slabs.own().begin};
}

Plan refine(const Communicator& ranks, Plan plan, const Problem& fine, int axis) {
  const CellPairs pairs(ranks, fine.lattice, axis);
  const auto split = [&](const std::vector<Mass>& side, const Lattice& others) {
    plan = exchange(ranks, std::move(plan),
                    [&](const Flow& flow) { return pairs.slabs.owner(flow.source); });
    const std::vector<Mass> masses = fetch(ranks, side, fine.first, pairs.cells);
    ranks.agree([&] { plan = split_and_reverse(plan, pairs, masses, others); });
  };
  split(fine.source, pairs.coarse);
  split(fine.target, fine.lattice);
  return plan;
}

}  // namespace gaussgap::transport
