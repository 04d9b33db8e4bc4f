#include "transport/tiles.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <optional>
#include <span>
#include <vector>

#include "transport/exchange.hpp"

namespace gaussgap::transport {
namespace {

struct Tiling {
  /// Of its cubes. Without one, each long axis is cut into halves that have equally many flows.
  std::optional<Cell> width;
  /// Whether the cuts are moved by about half a tile.
  bool shifted = false;
};

/// The tile of each source. Each axis in turn cuts the pieces that those before it have left.
class Tiles {
 public:
  /// Collective.
  Tiles(const Communicator& ranks, const Lattice& lattice, const Tiling& tiling, const Plan& plan)
      : lattice_(lattice) {
    const Cell longest = *std::ranges::max_element(lattice.extent);
    for (int axis = 0; axis < lattice.dimension; ++axis) {
      if (tiling.width) {
        cut_evenly(axis, *tiling.width, tiling.shifted);
      } else if (2 * lattice.extent[axis] > longest) {
        cut_in_halves(ranks, axis, tiling.shifted, plan);
      } else {
        cut_evenly(axis, longest, false);
      }
    }
  }

  std::int32_t count() const { return count_; }
  std::int32_t of(const Flow& flow) const { return piece(lattice_.point(flow.source)); }

 private:
  struct Cut {
    std::int32_t parts = 0;
    /// The part of a coordinate in a piece is at piece * stride + coordinate.
    std::vector<std::int32_t> part;
    std::int32_t stride = 0;
  };

  std::int32_t piece(const Point& point) const {
    std::int32_t piece = 0;
    for (std::size_t axis = 0; axis < cuts_.size(); ++axis) {
      const Cut& cut = cuts_[axis];
      piece = piece * cut.parts + cut.part[piece * cut.stride + point[axis]];
    }
    return piece;
  }

  void add(Cut cut) {
    cut.parts = *std::ranges::max_element(cut.part) + 1;
    count_ *= cut.parts;
    cuts_.push_back(std::move(cut));
  }

  // On a periodic axis the shifted tiles straddle the seam.
  void cut_evenly(int axis, Cell width, bool shifted) {
    const Cell extent = lattice_.extent[axis];
    const Cell period = lattice_.periodic[axis] ? extent : 2 * extent;
    // Short of a half, so that no cut falls on one of the narrower tiles.
    const Cell shift = shifted && extent > width ? width / 2 - 1 : 0;
    Cut cut;
    for (Cell at = 0; at < extent; ++at) cut.part.push_back((at + shift) % period / width);
    add(std::move(cut));
  }

  void cut_in_halves(const Communicator& ranks, int axis, bool shifted, const Plan& plan) {
    const Cell extent = lattice_.extent[axis];
    std::vector<std::int32_t> flows(std::size_t{1} * count_ * extent);
    for (const Flow& flow : plan) {
      const Point point = lattice_.point(flow.source);
      ++flows[piece(point) * extent + point[axis]];
    }
    add_up(ranks, flows);
    Cut cut{.stride = extent};
    for (auto line = flows.begin(); line != flows.end(); line += extent) {
      const std::int64_t total = std::reduce(line, line + extent, std::int64_t{1});
      std::int64_t below = 0;
      for (Cell at = 0; at < extent; below += line[at++]) {
        const auto quarter =
            static_cast<std::int32_t>((4 * below + 2 * std::int64_t{line[at]}) / total);
        const std::int32_t half = (quarter + (shifted ? 1 : 0)) / 2;
        cut.part.push_back(lattice_.periodic[axis] ? half % 2 : half);
      }
    }
    add(std::move(cut));
  }

  const Lattice& lattice_;
  std::vector<Cut> cuts_;
  std::int32_t count_ = 1;
};

/// Deals the tiles out, largest first, to the rank with the least so far.
std::vector<int> deal_tiles(std::span<const std::int32_t> sizes, int ranks) {
  std::vector<std::int32_t> tiles(sizes.size());
  std::iota(tiles.begin(), tiles.end(), 0);
  std::ranges::stable_sort(tiles, std::greater{}, [&](std::int32_t tile) { return sizes[tile]; });
  std::vector<int> owner(sizes.size());
  std::vector<std::int64_t> load(ranks);
  for (const std::int32_t tile : tiles) {
    owner[tile] = static_cast<int>(std::ranges::min_element(load) - load.begin());
    load[owner[tile]] += sizes[tile];
  }
  return owner;
}

/// Gives each rank consecutive tiles.
std::vector<int> line_up_tiles(std::span<const std::int32_t> sizes, int ranks) {
  const std::int64_t total = std::reduce(sizes.begin(), sizes.end(), std::int64_t{1});
  std::vector<int> owner;
  std::int64_t before = 0;
  for (const std::int32_t size : sizes) {
    owner.push_back(static_cast<int>((before + size / 2) * ranks / total));
    before += size;
  }
  return owner;
}

/// Sorts the flows by tile, keeping their order within each. Returns where each tile ends.
std::vector<std::int32_t> sort_by_tile(const Tiles& tiles, Plan& plan) {
  Buffer<std::int32_t> tile_of_flow(plan.size());
  std::vector<std::int32_t> ends(tiles.count());
  for (std::size_t k = 0; k < plan.size(); ++k) ++ends[tile_of_flow[k] = tiles.of(plan[k])];
  std::exclusive_scan(ends.begin(), ends.end(), ends.begin(), 0);
  Plan sorted(plan.size());
  for (std::size_t k = 0; k < plan.size(); ++k) sorted[ends[tile_of_flow[k]]++] = plan[k];
  plan.swap(sorted);
  return ends;
}

Plan solve_tiles(const Tiles& tiles, Plan plan, Simplex& simplex) {
  const std::vector<std::int32_t> ends = sort_by_tile(tiles, plan);
  Plan solved;
  // Tiles that share a target have more flows between them than the plan that they replace.
  solved.reserve(plan.size() + plan.size() / 4);
  std::int32_t first = 0;
  for (const std::int32_t end : ends) {
    if (end == first) continue;
    simplex.load(std::span(plan).subspan(first, end - first));
    simplex.improve();
    simplex.append_plan(solved);
    first = end;
  }
  return solved;
}

/// Collective.
Plan sweep(const Communicator& ranks, const Tiling& tiling, Plan plan, Simplex& simplex) {
  const Tiles tiles(ranks, simplex.lattice(), tiling, plan);
  if (ranks.size() == 1) return solve_tiles(tiles, std::move(plan), simplex);

  std::vector<std::int32_t> sizes(tiles.count());
  for (const Flow& flow : plan) ++sizes[tiles.of(flow)];
  add_up(ranks, sizes);
  const auto send_to = [&](const std::vector<int>& owner) {
    plan =
        exchange(ranks, std::move(plan), [&](const Flow& flow) { return owner[tiles.of(flow)]; });
  };
  send_to(deal_tiles(sizes, ranks.size()));
  ranks.agree([&] { plan = solve_tiles(tiles, std::move(plan), simplex); });
  send_to(line_up_tiles(sizes, ranks.size()));
  ranks.agree([&] { sort_by_tile(tiles, plan); });
  return plan;
}

/// Narrowest first, and last the halves.
std::vector<std::optional<Cell>> tile_widths(const Lattice& lattice, bool warm) {
  // By the number of axes, so that the first tiles have a few hundred cells and the next ones
  // sixteen or more times as many.
  constexpr std::array<Cell, 5> first_width{16, 16, 16, 6, 4};
  constexpr std::array<Cell, 5> growth{4, 4, 4, 3, 2};
  const auto axes = std::ranges::count_if(lattice.extent, [](Cell extent) { return extent > 2; });
  const Cell longest = *std::ranges::max_element(lattice.extent);
  std::vector<std::optional<Cell>> widths;
  Cell width = (warm || lattice.has_blocks() ? 2 : 1) * first_width[axes];
  for (; 3 * width <= longest; width *= growth[axes]) widths.emplace_back(width);
  // Halves gain one rank little, but they take most of the work out of the finish.
  if (!warm) widths.emplace_back(std::nullopt);
  return widths;
}

}  // namespace

Plan sweep_tiles(const Communicator& ranks, Plan plan, Simplex& simplex, bool warm) {
  // Below this, loading the tiles again would cost more than the pivots along their seams.
  constexpr double pivots_a_flow_for_second_sweep = 0.06;
  const double flows = ranks.sum(static_cast<double>(plan.size()));
  bool shifted = false;
  for (const std::optional<Cell> width : tile_widths(simplex.lattice(), warm)) {
    const std::int64_t before = simplex.pivots();
    plan = sweep(ranks, {width, shifted}, std::move(plan), simplex);
    shifted = !shifted;
    const double pivots = ranks.sum(static_cast<double>(simplex.pivots() - before));
    if (warm || pivots < pivots_a_flow_for_second_sweep * flows) continue;
    plan = sweep(ranks, {width, shifted}, std::move(plan), simplex);
    shifted = !shifted;
  }
  return plan;
}

}  // namespace gaussgap::transport
