#include "transport/multiscale.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <bitset>
#include <optional>

#include "transport/divided_finish.hpp"
#include "transport/exchange.hpp"
#include "transport/full_pricing.hpp"
#include "transport/levels.hpp"
#include "transport/line.hpp"
#include "transport/simplex.hpp"
#include "transport/tiles.hpp"

namespace gaussgap::transport {
namespace {

using AxisSet = std::bitset<4>;

void finish(Plan plan, Simplex& simplex) {
  simplex.load(plan);
  plan = Plan();
  simplex.polish();
  FullPricing pricing(simplex);
  for (std::vector<Arc> arcs; !(arcs = pricing.attractive_arcs()).empty();) {
    simplex.improve_with(arcs);
  }
}

/// Collective. Whether to coarsen the sources ahead of the targets, or the reverse, or neither.
///
/// Where the map is nearly a translation, the cost of a displacement has a kink at every whole
/// cell. If both sides are coarsened the kinks move, and the coarse plan is off over whole regions.
/// If one side keeps its cells they stay, and long cycles are settled among few blocks. That pays
/// once the mass is spread over many cells, and most if the more concentrated side is merged.
std::optional<bool> side_to_merge_first(const Communicator& ranks, const Problem& problem) {
  constexpr int least_entropy_in_bits = 13;
  std::array<Wide, 2> entropy{};
  for (const int side : {0, 1}) {
    for (const Mass mass : side == 0 ? problem.target : problem.source) {
      entropy[side] += Wide{mass} * (std::countl_zero(static_cast<std::uint64_t>(mass)) - 3);
    }
  }
  add_up(ranks, entropy);
  if (std::ranges::min(entropy) < Wide{total_mass} * least_entropy_in_bits) return std::nullopt;
  return entropy[1] <= entropy[0];
}

/// Every call is collective.
class Multiscale {
 public:
  Multiscale(const Communicator& ranks, const MultiscaleOptions& options,
             std::optional<bool> merges_sources)
      : ranks_(ranks),
        merges_sources_(merges_sources),
        most_cells_on_root_(options.most_cells_on_root),
        budget_(options.max_pivots) {}

  /// Solves a level, from a plan that has been carried over if there is one.
  Solution solve(const Problem& problem, std::optional<Plan> carried, bool with_potentials) {
    constexpr double fewest_flows_for_tiles = 6000;
    const Lattice& lattice = problem.lattice;
    const bool line = is_line(lattice);
    Plan plan = line      ? plan_on_line(problem)
                : carried ? std::move(*carried)
                          : starting_plan(problem, {});
    std::optional<Simplex> simplex;
    ranks_.agree([&] { simplex.emplace(lattice, budget_); });
    if (!line && ranks_.sum(static_cast<double>(plan.size())) >= fewest_flows_for_tiles) {
      plan = sweep_tiles(ranks_, std::move(plan), *simplex, carried.has_value());
      if (lattice.size() > most_cells_on_root_) {
        simplex.reset();
        return finish_divided(ranks_, lattice, std::move(plan), budget_);
      }
    }
    plan = send_to_root(ranks_, std::move(plan));
    Solution solution;
    ranks_.on_root([&] {
      finish(std::move(plan), *simplex);
      solution = simplex->solution(with_potentials);
    });
    simplex.reset();
    if (!with_potentials) return solution;
    for (std::vector<Cost>* side : {&solution.source_potential, &solution.target_potential}) {
      *side = fetch(ranks_, *side, 0, Slabs(ranks_, lattice).own());
    }
    return solution;
  }

 private:
  Plan plan_on_line(const Problem& problem) const {
    const Problem whole = whole_on_root(ranks_, problem);
    Plan plan;
    ranks_.on_root([&] { plan = monotone_plan(whole); });
    return plan;
  }

  /// Coarsens each axis at most once before it solves a level, so that a level's cells are at most
  /// twice as wide as those of the next. On a large grid it pays to solve every halving.
  Plan starting_plan(const Problem& problem, AxisSet coarsened) {
    const Lattice& lattice = problem.lattice;
    if (lattice.size() == 1) return ranks_.is_root() ? Plan{{0, 0, total_mass}} : Plan();
    const int axis = narrowest_axis(lattice);
    constexpr Index fewest_cells_always_solved = 60'000;
    if (coarsened[axis] || (coarsened.any() && !lattice.has_blocks() &&
                            lattice.size() >= fewest_cells_always_solved)) {
      return solve(problem, std::nullopt, false).plan;
    }
    coarsened.set(axis);
    if (may_merge(lattice, axis)) return plan_from_blocks(problem, axis, coarsened);
    const Problem coarse = halve(ranks_, problem, axis);
    Plan plan = may_merge(coarse.lattice, axis) ? plan_from_blocks(coarse, axis, coarsened)
                                                : starting_plan(coarse, coarsened);
    return refine(ranks_, std::move(plan), problem, axis);
  }

  bool may_merge(const Lattice& lattice, int axis) const {
    constexpr Cell widest_block = 4;
    constexpr Cell fewest_blocks = 8;
    const Cell block = lattice.widest_block(axis);
    return merges_sources_.has_value() && !lattice.periodic[axis] && block < widest_block &&
           lattice.extent[axis] >= fewest_blocks * block;
  }

  Plan plan_from_blocks(const Problem& problem, int axis, AxisSet coarsened) {
    Plan plan = starting_plan(merge_blocks(ranks_, problem, axis, *merges_sources_), coarsened);
    return split_blocks(ranks_, std::move(plan), problem, axis, *merges_sources_);
  }

  const Communicator& ranks_;
  std::optional<bool> merges_sources_;
  Index most_cells_on_root_;
  PivotBudget budget_;
};

}  // namespace

Solution solve_multiscale(const Communicator& ranks, const Problem& problem,
                          const MultiscaleOptions& options) {
  const bool warm = options.earlier != nullptr && !is_line(problem.lattice);
  return Multiscale(ranks, options, side_to_merge_first(ranks, problem))
      .solve(problem, warm ? carry_over(*options.earlier, problem) : std::nullopt, true);
}

}  // namespace gaussgap::transport
