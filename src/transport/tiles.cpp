#include "transport/tiles.hpp"

#include <algorithm>
#include <numeric>
#include <span>

namespace gaussgap::transport {
namespace {

constexpr std::size_t words_per_flow = sizeof(Flow) / sizeof(std::int64_t);

struct TiledFlows {
  Buffer<std::int32_t> tile_of_flow;
  std::vector<std::int32_t> flows_in_tile;
};

TiledFlows find_tiles(const Lattice& lattice, const Tiling& tiling, const Plan& plan) {
  std::array<std::vector<std::int32_t>, 4> part_of_index;
  std::int32_t tiles = 1;
  for (int axis = lattice.dimension - 1; axis >= 0; --axis) {
    const Cell extent = lattice.extent[axis];
    // On a periodic axis the shifted tiles straddle the seam.
    const Cell period = lattice.periodic[axis] ? extent : 2 * extent;
    const Cell shift = extent > tiling.width ? tiling.shift : 0;
    std::int32_t count = 0;
    for (Cell coordinate = 0; coordinate < extent; ++coordinate) {
      const std::int32_t along = (coordinate + shift) % period / tiling.width;
      part_of_index[axis].push_back(along * tiles);
      count = std::max(count, along + 1);
    }
    tiles *= count;
  }
  TiledFlows tiled{Buffer<std::int32_t>(plan.size()), std::vector<std::int32_t>(tiles)};
  for (std::size_t index = 0; index < plan.size(); ++index) {
    const Point point = lattice.point(plan[index].source);
    std::int32_t tile = 0;
    for (int axis = 0; axis < lattice.dimension; ++axis) tile += part_of_index[axis][point[axis]];
    tiled.tile_of_flow[index] = tile;
    ++tiled.flows_in_tile[tile];
  }
  return tiled;
}

/// Deals the tiles out, largest first, to the rank with the least so far.
std::vector<int> deal_tiles(std::span<const std::int32_t> sizes, int ranks) {
  std::vector<int> owner(sizes.size());
  if (ranks == 1) return owner;
  std::vector<std::int32_t> tiles(sizes.size());
  std::iota(tiles.begin(), tiles.end(), 0);
  std::ranges::stable_sort(tiles, std::greater{}, [&](std::int32_t tile) { return sizes[tile]; });
  std::vector<std::int64_t> load(ranks);
  for (const std::int32_t tile : tiles) {
    owner[tile] = static_cast<int>(std::ranges::min_element(load) - load.begin());
    load[owner[tile]] += sizes[tile];
  }
  return owner;
}

/// Solves this rank's tiles in order. Their new sizes replace the old, and the others' become zero.
Plan solve_own_tiles(Plan plan, TiledFlows& tiled, std::span<const int> owner, int rank,
                     Simplex& simplex) {
  std::vector<std::int32_t>& sizes = tiled.flows_in_tile;
  std::vector<std::int32_t> end(sizes.size());
  std::int32_t total = 0;
  for (std::size_t tile = 0; tile < sizes.size(); ++tile) {
    if (owner[tile] != rank) sizes[tile] = 0;
    end[tile] = total;
    total += sizes[tile];
  }
  Plan sorted(total);
  for (std::size_t index = 0; index < plan.size(); ++index) {
    const std::int32_t tile = tiled.tile_of_flow[index];
    if (owner[tile] == rank) sorted[end[tile]++] = plan[index];
  }
  plan.clear();
  for (std::size_t tile = 0; tile < sizes.size(); ++tile) {
    if (sizes[tile] == 0) continue;
    simplex.load(std::span(sorted).subspan(end[tile] - sizes[tile], sizes[tile]));
    simplex.improve();
    const std::size_t before = plan.size();
    simplex.append_plan(plan);
    sizes[tile] = static_cast<std::int32_t>(plan.size() - before);
  }
  return plan;
}

/// Collective. Puts everybody's tiles together in the order of one rank's.
Plan gather_tiles(const Communicator& ranks, const Plan& own, std::span<std::int32_t> sizes,
                  std::span<const int> owner) {
  MPI_Allreduce(MPI_IN_PLACE, sizes.data(), message_count(sizes.size()), MPI_INT32_T, MPI_SUM,
                ranks.get());
  std::vector<int> words(ranks.size());
  for (std::size_t tile = 0; tile < sizes.size(); ++tile) {
    words[owner[tile]] += sizes[tile] * static_cast<int>(words_per_flow);
  }
  std::vector<int> next(ranks.size());
  std::exclusive_scan(words.begin(), words.end(), next.begin(), 0);
  Plan by_rank;
  Plan plan;
  ranks.agree([&] {
    by_rank.resize((next.back() + words.back()) / words_per_flow);
    plan.resize(by_rank.size());
  });
  MPI_Allgatherv(own.data(), words[ranks.rank()], MPI_INT64_T, by_rank.data(), words.data(),
                 next.data(), MPI_INT64_T, ranks.get());
  Flow* end = plan.data();
  for (std::size_t tile = 0; tile < sizes.size(); ++tile) {
    end = std::copy_n(by_rank.data() + next[owner[tile]] / words_per_flow, sizes[tile], end);
    next[owner[tile]] += sizes[tile] * static_cast<int>(words_per_flow);
  }
  return plan;
}

}  // namespace

std::vector<Tiling> tilings(const Lattice& lattice, bool warm) {
  // By the number of axes, so that the first tiles have a few hundred cells and the next ones
  // sixteen or more times as many.
  constexpr std::array<Cell, 5> first_width{16, 16, 16, 6, 4};
  constexpr std::array<Cell, 5> growth{4, 4, 4, 3, 2};
  const auto axes = std::ranges::count_if(lattice.extent, [](Cell extent) { return extent > 2; });
  const Cell longest = *std::ranges::max_element(lattice.extent);
  std::vector<Tiling> tilings;
  const auto add_pair = [&](Cell width) {
    tilings.push_back({width, 0});
    tilings.push_back({width, width / 2});
  };
  if (warm) {
    for (Cell width = 2 * first_width[axes]; 3 * width <= longest; width *= growth[axes]) {
      tilings.push_back({width, tilings.size() % 2 == 0 ? 0 : width / 2});
    }
    return tilings;
  }
  for (Cell width = first_width[axes]; 3 * width <= longest; width *= growth[axes]) add_pair(width);
  // Halves gain one rank little, but they take most of the work out of the serial finish.
  add_pair((longest + 1) / 2);
  return tilings;
}

Plan sweep(const Communicator& ranks, const Tiling& tiling, Plan plan, Simplex& simplex) {
  TiledFlows tiled;
  std::vector<int> owner;
  ranks.agree([&] {
    tiled = find_tiles(simplex.lattice(), tiling, plan);
    owner = deal_tiles(tiled.flows_in_tile, ranks.size());
    plan = solve_own_tiles(std::move(plan), tiled, owner, ranks.rank(), simplex);
  });
  if (ranks.size() == 1) return plan;
  return gather_tiles(ranks, plan, tiled.flows_in_tile, owner);
}

}  // namespace gaussgap::transport
