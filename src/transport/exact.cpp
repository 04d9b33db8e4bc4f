#include "transport/exact.hpp"

#include <algorithm>

#include "base/errors.hpp"
#include "transport/certificate.hpp"
#include "transport/exchange.hpp"
#include "transport/maps.hpp"
#include "transport/multiscale.hpp"
#include "transport/rounding.hpp"
#include "transport/warm_start.hpp"

namespace gaussgap::transport {
namespace {

/// For equal masses. Costs are never negative, so potentials of zero are feasible.
Solution stay_in_place(const Problem& problem) {
  const std::vector<Mass>& masses = problem.source;
  Solution solution;
  solution.source_potential.assign(masses.size(), -unreachable);
  for (Cell cell = 0; cell < std::ssize(masses); ++cell) {
    if (masses[cell] == 0) continue;
    const auto place = static_cast<Cell>(problem.first + cell);
    solution.plan.push_back({place, place, masses[cell]});
    solution.source_potential[cell] = 0;
  }
  solution.target_potential = solution.source_potential;
  return solution;
}

/// Collective. Fills in the problem's masses, and returns the total variation that rounding them
/// caused.
double round_both(const Communicator& ranks, std::span<const double> source,
                  std::span<const double> target, Problem& problem) {
  RoundedMasses from = round_masses(ranks, source, problem.first, "source");
  RoundedMasses to = round_masses(ranks, target, problem.first, "target");
  problem.source = std::move(from.masses);
  problem.target = std::move(to.masses);
  return ranks.any(!std::ranges::equal(source, target)) ? from.variation + to.variation : 0;
}

void check_counts(Index cells, std::span<const double> source, std::span<const double> target) {
  if (std::ssize(source) == cells && std::ssize(target) == cells) return;
  throw InputError("there are {} cells, but {} source and {} target masses", cells, source.size(),
                   target.size());
}

}  // namespace

ExactResult solve_exact(const Grid& grid, std::span<const double> source,
                        std::span<const double> target, const ExactOptions& options) {
  return solve_exact(Communicator::self(), grid, source, target, options);
}

ExactResult solve_exact(const Communicator& ranks, const Grid& grid, std::span<const double> source,
                        std::span<const double> target, const ExactOptions& options) {
  if (ranks.size() == 1) return solve_divided(ranks, grid, source, target, options);
  const Range own = own_cells(ranks, grid);
  ranks.on_root([&] { check_counts(grid.size(), source, target); });
  if (!ranks.is_root()) source = target = {};
  const std::vector<double> own_source = fetch(ranks, source, 0, own);
  return solve_divided(ranks, grid, own_source, fetch(ranks, target, 0, own), options);
}

Range own_cells(const Communicator& ranks, const Grid& grid) {
  return Slabs(ranks, round_grid(grid)).own();
}

ExactResult solve_divided(const Communicator& ranks, const Grid& grid,
                          std::span<const double> source, std::span<const double> target,
                          const ExactOptions& options) {
  const Range own = own_cells(ranks, grid);
  ranks.agree([&] { check_counts(own.size(), source, target); });
  Problem problem{round_grid(grid), {}, {}, own.begin};
  const double variation = round_both(ranks, source, target, problem);

  WarmStart* const warm_start = ranks.size() == 1 ? options.warm_start : nullptr;
  const WarmStart earlier = warm_start != nullptr ? std::move(*warm_start) : nullptr;
  const bool arrays = options.plan || options.potentials || options.barycentric_map;
  const MultiscaleOptions multiscale{
      .max_pivots = options.max_pivots_per_cell * problem.lattice.size(),
      .most_cells_on_root =
          arrays || ranks.size() <= 2 ? max_cells : options.most_cells_on_one_rank,
      .earlier = earlier.get()};
  Solution solution = ranks.any(problem.source != problem.target)
                          ? solve_multiscale(ranks, problem, multiscale)
                          : stay_in_place(problem);
  certify(ranks, problem, solution);
  const Distance distance = measure_plan(ranks, grid, problem.lattice, solution.plan, variation);
  ExactResult result{.w2_squared = distance.squared, .gap = distance.gap};
  if (arrays) {
    solution = whole_on_root(ranks, problem, std::move(solution));
    problem = whole_on_root(ranks, problem);
    ranks.on_root([&] { describe_solution(grid, problem, solution, options, result); });
  }
  if (warm_start != nullptr) {
    *warm_start =
        std::make_shared<EarlierPlan>(EarlierPlan{problem.lattice, std::move(solution.plan)});
  }
  return result;
}

int ranks_per_problem(Index cells, Index problems, int ranks) {
  // Whole problems divide perfectly, so only ranks that would otherwise idle share one. Below
  // this many cells a rank, the exchange of plans costs what the tiles save.
  constexpr Index cells_per_rank = 4096;
  // The largest tiles and the finish leave little to gain from more.
  constexpr Index most_ranks = 8;
  const Index spare = ranks / std::max<Index>(problems, 1);
  return static_cast<int>(
      std::max<Index>(1, std::min({spare, cells / cells_per_rank, most_ranks})));
}

}  // namespace gaussgap::transport
