#include "fokker_planck/steady_state.hpp"

#include <cmath>

#include "fokker_planck/domain.hpp"
#include "fokker_planck/resolvent.hpp"
#include "fokker_planck/uniformization.hpp"
#include "parallel/vector_math.hpp"

namespace gaussgap::fokker_planck {
namespace {

/// One implicit step of length 1e150, which keeps the digits of the smallest masses and crosses
/// barriers of 300 kT. Where the steady state is not unique it gives the start's own limit.
Field steady_by_elimination(const Solver& solver) {
  Field mass = solver.padded_mass();
  Resolvent(solver.generator().slab_rates(mass), 1e-150, mass).solve(mass);
  mass.normalise();
  return mass;
}

/// Runs the flow until doubling the time no longer moves it.
Field run_to_rest(const Solver& solver, Field mass) {
  const std::vector<Index> shape = mass.grid().shape();
  const auto longest = static_cast<double>(*std::ranges::max_element(shape));
  Uniformization steps(mass.grid(), mass.ranks(), {1e-11, HUGE_VAL}, false);
  steps.restart(solver.generator().source());
  double time = steps.step(mass, 0, 1e200);
  while (steps.jumps() < 200 * longest * longest) {
    steps.flush(mass);
    const Field before = mass;
    for (const double until = 2 * time; time < until;) time += steps.step(mass, time, time);
    steps.flush(mass);
    if (l1_distance(before, mass) < 1e-8) return mass;
  }
  throw ComputeError(
      "the flow has not reached its steady state by t = {:g}, and the grid is too large to solve "
      "for it directly; use fewer cells",
      time);
}

/// A flow also seems to rest behind a high barrier, so it is run from the whole box as well.
Field steady_by_running(const Solver& solver) {
  const Grid& grid = solver.domain().grid();
  const Extent box = Extent::of(grid);
  Field spread = solver.domain().blank();
  place(UniformStart{box.lower, box.upper}, grid, spread);
  Field mass = run_to_rest(solver, solver.padded_mass());
  if (l1_distance(mass, run_to_rest(solver, std::move(spread))) < 1e-6) return mass;
  throw ComputeError(
      "the flow comes to rest in different places from different starts, and the grid is too large "
      "to solve for its steady state directly; use fewer cells");
}

/// Why an open box does not hold the law with these masses; empty if it does.
std::string why_not_held(const Solver& solver, const Field& mass) {
  const Domain& domain = solver.domain();
  if (!domain.has_margins()) return {};
  const double outside = domain.outside(marginals(mass)).sum();
  if (outside > 1e-6) {
    return fmt::format("the open box does not hold the target, of whose mass {} is outside",
                       outside > 0.1 ? "much" : fmt::format("about {:.2g}", outside));
  }
  if (!solver.generator().reversible()) return {};
  const Dynamics& dynamics = solver.generator().dynamics();
  Field logarithms = mass.blank();
  const double log_integral = gibbs_logarithms(*dynamics.potential(), dynamics.beta(),
                                               domain.grid(), "the potential", logarithms);
  const auto point = distant_mass(*dynamics.potential(), dynamics.beta(), domain.padded(),
                                  log_integral, domain.ranks());
  if (!point) return {};
  return "the open box does not hold the target, which has mass near " + format_point(*point);
}

}  // namespace

SteadyState steady_state(const Solver& solver, bool required, double memory_bytes) {
  if (solver.generator().dynamics().depends_on_time()) {
    return {std::nullopt, "the drift depends on time, so there is no target"};
  }
  const EliminationCost cost(solver.domain().padded());
  const bool reversible = solver.log_equilibrium() != nullptr;
  if (!reversible && !required && !(cost.feasible(memory_bytes) && cost.factorisation < 1e9)) {
    return {std::nullopt,
            "the target of this drift has to be solved for, which `steady_state = true` asks"};
  }
  Field logarithms = reversible                    ? *solver.log_equilibrium()
                     : cost.feasible(memory_bytes) ? steady_by_elimination(solver)
                                                   : steady_by_running(solver);
  if (!reversible) {
    vector_math::log(logarithms.values());
    normalise_logarithms(logarithms);
  }
  Field mass = logarithms;
  vector_math::exp(mass.values());
  std::string why_missing = why_not_held(solver, mass);
  if (!why_missing.empty()) return {std::nullopt, std::move(why_missing)};
  return {std::move(logarithms), {}};
}

std::optional<Extent> steady_extent(const std::shared_ptr<const Dynamics>& dynamics,
                                    const Start& start, const Grid& grid, SolverOptions options,
                                    const Communicator& ranks) {
  if (dynamics->depends_on_time()) return std::nullopt;
  constexpr std::array<double, max_grid_dimension> most_cells{8192, 256, 32, 20};
  constexpr double tail = 1e-8;
  options.propagator = Propagator::uniformization;
  options.most_outside = 1;
  Extent box = Extent::of(grid);
  for (int attempt = 0; attempt < 16; ++attempt) {
    std::vector<Index> cells;
    for (Index k = 0; k < grid.dimension(); ++k) {
      const double pairs = std::ceil(box.width()[k] / grid.axes[k].spacing() / 2);
      cells.push_back(static_cast<Index>(std::min(2 * pairs, most_cells[grid.dimension() - 1])));
    }
    const Solver solver(dynamics, box.divided(cells), start, options, ranks);
    const Grid& padded = solver.domain().padded();
    const EliminationCost cost(padded);
    const bool direct = cost.feasible(options.memory_bytes) && cost.factorisation < 3e10;
    const auto layers =
        marginals(direct ? steady_by_elimination(solver) : steady_by_running(solver));
    const Matrix outside = solver.domain().outside(layers);
    if (outside.sum() <= 20 * tail) return extent_of_marginals(padded, layers, tail);
    const Matrix growth = outside.unaryExpr([](double mass) {
      return mass > 1e-2 ? 1 : mass > tail ? 0.2 : 0;
    });
    const Vector width = box.width();
    box.lower -= growth.col(0).cwiseProduct(width);
    box.upper += growth.col(1).cwiseProduct(width);
  }
  return std::nullopt;
}

}  // namespace gaussgap::fokker_planck
