#include "transport/multiscale.hpp"

#include <bitset>
#include <optional>

#include "transport/full_pricing.hpp"
#include "transport/levels.hpp"
#include "transport/line.hpp"
#include "transport/simplex.hpp"
#include "transport/tiles.hpp"

namespace gaussgap::transport {
namespace {

using AxisSet = std::bitset<4>;

/// Collective. The root pivots, and all ranks search for the arcs that it has overlooked.
void finish(const Communicator& ranks, Plan plan, Simplex& simplex) {
  ranks.on_root([&] {
    simplex.load(plan);
    plan = Plan();
    simplex.polish();
  });
  FullPricing pricing(ranks, simplex);
  for (std::vector<Arc> arcs; !(arcs = pricing.attractive_arcs()).empty();) {
    ranks.on_root([&] { simplex.improve_with(arcs); });
  }
}

/// Every call is collective. Masses and plans are on the root, except while tiles are swept.
class Multiscale {
 public:
  Multiscale(const Communicator& ranks, double max_pivots) : ranks_(ranks), budget_(max_pivots) {}

  /// Solves a level, and lets `read` take what it needs from the root's simplex.
  void solve(const Problem& problem, const EarlierPlan* earlier,
             const std::function<void(const Simplex&)>& read) {
    constexpr std::int64_t fewest_flows_for_tiles = 6000;
    const bool line = is_line(problem.lattice);
    std::optional<Plan> carried;
    if (!line && earlier != nullptr) carried = carry_over(*earlier, problem);
    Plan plan = line ? Plan() : carried ? std::move(*carried) : starting_plan(problem, {});
    if (ranks_.broadcast(std::ssize(plan)) < fewest_flows_for_tiles) {
      ranks_.on_root([&] {
        Simplex simplex(problem.lattice, budget_);
        finish(Communicator::self(), line ? monotone_plan(problem) : std::move(plan), simplex);
        read(simplex);
      });
      return;
    }
    std::optional<Simplex> simplex;
    ranks_.agree([&] { simplex.emplace(problem.lattice, budget_); });
    ranks_.broadcast_resizing(plan);
    for (const Tiling& tiling : tilings(problem.lattice, carried.has_value())) {
      plan = sweep(ranks_, tiling, std::move(plan), *simplex);
    }
    finish(ranks_, std::move(plan), *simplex);
    ranks_.on_root([&] { read(*simplex); });
  }

 private:
  /// Halves each axis at most once before it solves a level, so that a level's cells are at most
  /// twice as wide as those of the next.
  Plan starting_plan(const Problem& problem, AxisSet halved_axes) {
    if (problem.lattice.size() == 1) return {{0, 0, total_mass}};
    const int axis = narrowest_axis(problem.lattice);
    Plan plan;
    if (halved_axes[axis]) {
      solve(problem, nullptr, [&](const Simplex& simplex) { simplex.append_plan(plan); });
      return plan;
    }
    Problem coarse{halved(problem.lattice, axis), {}, {}};
    ranks_.on_root([&] { coarse = halve(problem, axis); });
    plan = starting_plan(coarse, halved_axes.set(axis));
    ranks_.on_root([&] { plan = refine(std::move(plan), problem, axis); });
    return plan;
  }

  const Communicator& ranks_;
  PivotBudget budget_;
};

}  // namespace

Solution solve_multiscale(const Communicator& ranks, const Problem& problem, double max_pivots,
                          const EarlierPlan* earlier) {
  Solution solution;
  Multiscale(ranks, max_pivots).solve(problem, earlier, [&](const Simplex& simplex) {
    solution = simplex.solution();
  });
  return solution;
}

}  // namespace gaussgap::transport
