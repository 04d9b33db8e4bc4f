#include "transport/multiscale.hpp"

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

/// Every call is collective.
class Multiscale {
 public:
  Multiscale(const Communicator& ranks, const MultiscaleOptions& options)
      : ranks_(ranks),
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
      for (const Tiling& tiling : tilings(lattice, carried.has_value())) {
        plan = sweep(ranks_, tiling, std::move(plan), *simplex);
      }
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

  /// Halves each axis at most once before it solves a level, so that a level's cells are at most
  /// twice as wide as those of the next. On a large grid it pays to solve every halving.
  Plan starting_plan(const Problem& problem, AxisSet halved_axes) {
    if (problem.lattice.size() == 1) return ranks_.is_root() ? Plan{{0, 0, total_mass}} : Plan();
    const int axis = narrowest_axis(problem.lattice);
    constexpr Index fewest_cells_always_solved = 60'000;
    if (halved_axes[axis] ||
        (halved_axes.any() && problem.lattice.size() >= fewest_cells_always_solved)) {
      return solve(problem, std::nullopt, false).plan;
    }
    Plan plan = starting_plan(halve(ranks_, problem, axis), halved_axes.set(axis));
    return refine(ranks_, std::move(plan), problem, axis);
  }

  const Communicator& ranks_;
  Index most_cells_on_root_;
  PivotBudget budget_;
};

}  // namespace

Solution solve_multiscale(const Communicator& ranks, const Problem& problem,
                          const MultiscaleOptions& options) {
  const bool warm = options.earlier != nullptr && !is_line(problem.lattice);
  return Multiscale(ranks, options)
      .solve(problem, warm ? carry_over(*options.earlier, problem) : std::nullopt, true);
}

}  // namespace gaussgap::transport
