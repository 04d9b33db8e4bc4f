#include "transport/multiscale.hpp"

#include <bitset>

#include "transport/levels.hpp"
#include "transport/line.hpp"
#include "transport/simplex.hpp"
#include "transport/tiles.hpp"

namespace gaussgap::transport {
namespace {

using AxisSet = std::bitset<4>;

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
    Plan plan;
    if (is_line(problem.lattice)) {
      if (ranks_.is_root()) plan = monotone_plan(problem);
    } else {
      plan = starting_plan(problem, {});
      const std::vector<Tiling> sweeps = tilings(problem.lattice);
      if (!sweeps.empty()) broadcast(ranks_, plan);
      for (const Tiling& tiling : sweeps) {
        plan = sweep(ranks_, tiling, std::move(plan), simplex);
      }
    }
    ranks_.agree([&] {
      if (!ranks_.is_root()) return;
      simplex.load(plan);
      plan = Plan();
      simplex.solve();
    });
  }

  /// Halves each axis at most once before it solves a level, so that a level's cells are at most
  /// twice as wide as those of the next.
  Plan starting_plan(const Problem& problem, AxisSet halved_axes) {
    if (problem.lattice.size() == 1) return {{0, 0, total_mass}};
    const int axis = narrowest_axis(problem.lattice);
    Plan plan;
    if (halved_axes[axis] || halved_axes.count() >= 4) {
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
