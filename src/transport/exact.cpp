#include "transport/exact.hpp"

#include <algorithm>
#include <array>

#include "base/errors.hpp"
#include "transport/certificate.hpp"
#include "transport/maps.hpp"
#include "transport/multiscale.hpp"
#include "transport/rounding.hpp"
#include "transport/warm_start.hpp"

namespace gaussgap::transport {
namespace {

/// For equal masses. Costs are never negative, so potentials of zero are feasible.
Solution stay_in_place(const std::vector<Mass>& masses) {
  Solution solution;
  solution.source_potential.assign(masses.size(), -unreachable);
  for (Cell cell = 0; cell < std::ssize(masses); ++cell) {
    if (masses[cell] == 0) continue;
    solution.plan.push_back({cell, cell, masses[cell]});
    solution.source_potential[cell] = 0;
  }
  solution.target_potential = solution.source_potential;
  return solution;
}

/// Fills in the problem's masses, and returns the total variation that rounding them caused.
double round_both(std::span<const double> source, std::span<const double> target,
                  Problem& problem) {
  const Index cells = problem.lattice.size();
  if (std::ssize(source) != cells || std::ssize(target) != cells) {
    throw InputError("the grid has {} cells, but there are {} source and {} target masses", cells,
                     source.size(), target.size());
  }
  RoundedMasses from = round_masses(source, "source");
  RoundedMasses to = round_masses(target, "target");
  problem.source = std::move(from.masses);
  problem.target = std::move(to.masses);
  return std::ranges::equal(source, target) ? 0 : from.variation + to.variation;
}

}  // namespace

ExactResult solve_exact(const Grid& grid, std::span<const double> source,
                        std::span<const double> target, const ExactOptions& options) {
  return solve_exact(Communicator::self(), grid, source, target, options);
}

ExactResult solve_exact(const Communicator& ranks, const Grid& grid, std::span<const double> source,
                        std::span<const double> target, const ExactOptions& options) {
  Problem problem{round_grid(grid), {}, {}};
  double variation = 0;
  ranks.on_root([&] { variation = round_both(source, target, problem); });

  const double max_pivots = options.max_pivots_per_cell * problem.lattice.size();
  WarmStart* const warm_start = ranks.size() == 1 ? options.warm_start : nullptr;
  const WarmStart earlier = warm_start != nullptr ? std::move(*warm_start) : nullptr;
  Solution solution = ranks.any(problem.source != problem.target)
                          ? solve_multiscale(ranks, problem, max_pivots, earlier.get())
                          : stay_in_place(problem.source);
  ExactResult result;
  std::array<double, 2> numbers{};
  ranks.on_root([&] {
    certify(problem, solution);
    const Distance distance = measure_plan(grid, problem.lattice, solution.plan, variation);
    numbers = {distance.squared, distance.gap};
    describe_solution(grid, problem, solution, options, result);
  });
  if (warm_start != nullptr) {
    *warm_start =
        std::make_shared<EarlierPlan>(EarlierPlan{problem.lattice, std::move(solution.plan)});
  }
  ranks.broadcast(numbers);
  result.w2_squared = numbers[0];
  result.gap = numbers[1];
  return result;
}

int ranks_per_problem(Index cells, Index problems, int ranks) {
  // Whole problems divide perfectly, so only ranks that would otherwise idle share one. Below
  // this many cells a rank, the exchange of plans costs what the tiles save.
  constexpr Index cells_per_rank = 4096;
  // The serial finish leaves little to gain from more, and each holds a copy of the plan.
  constexpr Index most_ranks = 8;
  const Index spare = ranks / std::max<Index>(problems, 1);
  return static_cast<int>(
      std::max<Index>(1, std::min({spare, cells / cells_per_rank, most_ranks})));
}

}  // namespace gaussgap::transport
