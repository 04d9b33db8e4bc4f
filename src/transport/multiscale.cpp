#include "transport/multiscale.hpp"

#include <bitset>

#include "transport/full_pricing.hpp"
#include "transport/levels.hpp"
#include "transport/line.hpp"
#include "transport/messages.hpp"
#include "transport/simplex.hpp"
#include "transport/tiles.hpp"

namespace gaussgap::transport {
namespace {

using AxisSet = std::bitset<4>;

void on_root(const Communicator& ranks, const std::function<void()>& work) {
  ranks.agree([&] {
    if (ranks.is_root()) work();
  });
}

/// Collective. The root pivots, and all ranks search for the arcs that it has overlooked.
void finish(const Communicator& ranks, Plan plan, Simplex& simplex) {
  on_root(ranks, [&] {
    simplex.load(plan);
    plan = Plan();
    simplex.polish();
  });
  FullPricing pricing(ranks, simplex);
  for (std::vector<Arc> arcs; !(arcs = pricing.attractive_arcs()).empty();) {
    on_root(ranks, [&] { simplex.improve_with(arcs); });
  }
}

class Multiscale {
 public:
  Multiscale(const Communicator& ranks, double max_pivots) : ranks_(ranks), budget_(max_pivots) {}

  Solution solve(const Problem& problem) {
    Simplex simplex(problem.lattice, budget_);
    solve_level(problem, simplex);
    return ranks_.is_root() ? simplex.solution() : Solution{};
  }

 private:
  /// Leaves the optimum in the root's simplex.
  void solve_level(const Problem& problem, Simplex& simplex) {
    if (is_line(problem.lattice)) {
      finish_alone(ranks_.is_root() ? monotone_plan(problem) : Plan(), simplex);
      return;
    }
    Plan plan = starting_plan(problem, {});
    constexpr std::int64_t fewest_flows_for_tiles = 6000;
    if (ranks_.broadcast(std::ssize(plan)) < fewest_flows_for_tiles) {
      finish_alone(std::move(plan), simplex);
      return;
    }
    broadcast_from_root(ranks_, plan);
    for (const Tiling& tiling : tilings(problem.lattice)) {
      plan = sweep(ranks_, tiling, std::move(plan), simplex);
    }
    finish(ranks_, std::move(plan), simplex);
  }

  void finish_alone(Plan plan, Simplex& simplex) {
    on_root(ranks_, [&] { finish(Communicator::self(), std::move(plan), simplex); });
  }

  /// Halves each axis at most once before it solves a level, so that a level's cells are at most
  /// twice as wide as those of the next.
  Plan starting_plan(const Problem& problem, AxisSet halved_axes) {
    if (problem.lattice.size() == 1) return {{0, 0, total_mass}};
    const int axis = narrowest_axis(problem.lattice);
    Plan plan;
    if (halved_axes[axis]) {
      Simplex simplex(problem.lattice, budget_);
      solve_level(problem, simplex);
      if (ranks_.is_root()) simplex.append_plan(plan);
    } else if (ranks_.is_root()) {
      plan = refine(starting_plan(halve(problem, axis), halved_axes.set(axis)), problem, axis);
    } else {
      starting_plan({halved(problem.lattice, axis), {}, {}}, halved_axes.set(axis));
    }
    return plan;
  }

  const Communicator& ranks_;
  PivotBudget budget_;
};

}  // namespace

Solution solve_multiscale(const Communicator& ranks, const Problem& problem, double max_pivots) {
  return Multiscale(ranks, max_pivots).solve(problem);
}

}  // namespace gaussgap::transport
