#include "transport/levels.hpp"

#include <algorithm>
#include <numeric>
#include <span>

namespace gaussgap::transport {
namespace {

/// Calls visit(coarse cell, its lower half, its upper half or -1, its coordinate), in order.
template <class Visit>
void for_each_pair(const Lattice& fine, int axis, Visit visit) {
  const Cell stride = fine.stride(axis);
  const Cell extent = fine.extent[axis];
  Cell coarse = 0;
  for (Cell slab = 0; slab < fine.size(); slab += extent * stride) {
    for (Cell along = 0; along < extent; along += 2) {
      const Cell first = slab + along * stride;
      for (Cell lower = first; lower < first + stride; ++lower) {
        visit(coarse++, lower, along + 1 < extent ? lower + stride : -1, along / 2);
      }
    }
  }
}

std::vector<Mass> merge_pairs(const Lattice& fine, int axis, std::span<const Mass> masses) {
  std::vector<Mass> merged(halved(fine, axis).size());
  for_each_pair(fine, axis, [&](Cell coarse, Cell lower, Cell upper, Cell /*along*/) {
    merged[coarse] = masses[lower] + (upper < 0 ? 0 : masses[upper]);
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
Plan split_and_reverse(const Plan& plan, const Lattice& fine, int axis,
                       std::span<const Mass> masses, const Lattice& others) {
  const Cell coarse_cells = halved(fine, axis).size();
  std::vector<std::int32_t> start(coarse_cells + 2);
  for (const Flow& flow : plan) ++start[flow.source + 2];
  std::partial_sum(start.begin(), start.end(), start.begin());
  Buffer<Share> shares(plan.size());
  const Cell stride = others.stride(axis);
  const Cell extent = others.extent[axis];
  for (const Flow& flow : plan) {
    shares[start[flow.source + 1]++] = {flow.target / stride % extent, flow.target, flow.mass};
  }

  const int scale = extent == fine.extent[axis] ? 2 : 1;
  Plan split;
  split.reserve(plan.size() + std::min<std::size_t>(plan.size(), coarse_cells));
  for_each_pair(fine, axis, [&](Cell coarse, Cell lower, Cell upper, Cell along) {
    const std::span own(shares.data() + start[coarse], shares.data() + start[coarse + 1]);
    if (own.empty()) return;
    if (fine.periodic[axis]) {
      for (Share& share : own)
        share.position = others.shortest(axis, share.position - scale * along);
    }
    std::ranges::sort(own, {}, &Share::position);
    Mass room = masses[lower];
    const bool has_upper = upper >= 0 && masses[upper] > 0;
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

Lattice halved(Lattice lattice, int axis) {
  lattice.extent[axis] = (lattice.extent[axis] + 1) / 2;
  lattice.weight[axis] *= 4;
  return lattice;
}

Problem halve(const Problem& fine, int axis) {
  return {halved(fine.lattice, axis), merge_pairs(fine.lattice, axis, fine.source),
          merge_pairs(fine.lattice, axis, fine.target)};
}

Plan refine(Plan plan, const Problem& fine, int axis) {
  plan = split_and_reverse(plan, fine.lattice, axis, fine.source, halved(fine.lattice, axis));
  return split_and_reverse(plan, fine.lattice, axis, fine.target, fine.lattice);
}

}  // namespace gaussgap::transport
