#include "fokker_planck/analysis/steady_state.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "fokker_planck/generator/domain.hpp"
#include "fokker_planck/propagators/exponentials.hpp"
#include "fokker_planck/resolvent/resolvent.hpp"
#include "grid/transfer.hpp"
#include "numerics/simd/vector_math.hpp"
#include "parallel/petsc_log.hpp"

namespace gaussgap::fokker_planck {
namespace {

/// The logarithms of masses that every face balances, if there are such, as on a line or under a
/// gradient. They are exact behind any barrier, and cost no factorisation.
std::optional<Field> steady_by_balance(const Solver& solver) {
  // A face may be off by the error of the rule that averages a gradient along it.
  constexpr double most_imbalance = 1e-5;
  const Grid& grid = solver.domain().padded();
  if (solver.generator().wide() != nullptr) return std::nullopt;
  if (std::ranges::any_of(grid.axes, &Axis::periodic)) return std::nullopt;
  // On slabs, each rank sums along the same paths as one rank alone would.
  const Communicator& ranks = solver.domain().ranks();
  Field logarithms(grid, ranks, Partition::slabs(grid, ranks));
  const Box slab = logarithms.box();
  const Rates rates = solver.generator().local_rates(logarithms);
  const auto rise_from_below = [&](const Cell& cell, Index axis) {
    const Index offset = rates.patch().offset(cell);
    return std::log(rates.at(offset, Rates::inward(axis, 0))) -
           std::log(rates.at(offset - rates.patch().stride(axis), Rates::inward(axis, 1)));
  };
  std::vector<double> edge(grid.axes[0].cells);
  for (Index plane = std::max<Index>(slab.start[0], 1); plane < slab.along(0).end; ++plane) {
    edge[plane] = rise_from_below({plane}, 0);
  }
  logarithms.ranks().sum_in_place(edge);
  std::partial_sum(edge.begin(), edge.end(), edge.begin());

  const std::span<double> values = logarithms.values();
  const auto below = [](Cell cell, Index axis) {
    --cell[axis];
    return cell;
  };
  for_each_cell(slab, [&](const Cell& cell) {
    Index axis = slab.last_axis();
    while (axis > 0 && cell[axis] == 0) --axis;
    values[slab.offset(cell)] =
        axis == 0 ? edge[cell[0]]
                  : values[slab.offset(below(cell, axis))] + rise_from_below(cell, axis);
  });
  const Border border(logarithms);
  bool unbalanced = false;
  for_each_cell(slab, [&](const Cell& cell) {
    const Index offset = slab.offset(cell);
    for (Index k = 0; k < slab.dimension && !unbalanced; ++k) {
      if (cell[k] == 0) continue;
      const double lower = border.at(below(cell, k));
      unbalanced = !(std::abs(values[offset] - lower - rise_from_below(cell, k)) < most_imbalance);
    }
  });
  if (logarithms.ranks().any(unbalanced)) return std::nullopt;
  normalise_logarithms(logarithms);
  return logarithms.divided(solver.padded_mass().partition());
}

/// Masses all over the box, which no symmetry balances.
Field uneven_spread(const Domain& domain) {
  Field spread = domain.blank();
  // Cells of a margin may be cut off, where the dynamics is undefined.
  const Box& own = spread.box();
  for_each_cell(own.intersection(domain.interior()), [&](const Cell& cell) {
    double& value = spread.values()[own.offset(cell)] = 1;
    for (Index k = 0; k < own.dimension; ++k) value += static_cast<double>((k + 1) * cell[k]);
  });
  spread.normalise();
  return spread;
}

/// One implicit step of length 1e150, which keeps the digits of the smallest masses and crosses
/// barriers of 300 kT. A higher one shows in that an uneven spread ends elsewhere than the start.
Field steady_by_elimination(const Solver& solver) {
  Field mass = solver.padded_mass();
  Field spread = uneven_spread(solver.domain());
  const Links links = links_of(solver.generator(), mass);
  Resolvent resolvent(links, 1e-150, Preconditioner::elimination, mass, 1);
  for (Field* start : {&mass, &spread}) {
    resolvent.apply(*start, 0);
    start->normalise();
  }
  if (l1_distance(mass, spread) < 1e-8) return mass;
  throw NoSteadyState(
      "the flow comes to rest in different places from different starts: no noise joins them, or "
      "a barrier of over 300 kT divides them");
}

/// Implicit steps from the same two starts, which grow until they bring the two together.
Field steady_by_iteration(const Solver& solver, Preconditioner preconditioner) {
  constexpr double growth = 30;
  constexpr int most_steps = 30;
  Field mass = solver.padded_mass();
  Field spread = uneven_spread(solver.domain());
  const Links links = links_of(solver.generator(), mass);
  double shift = 0;
  for (Index cell = 0; cell < links.size(); ++cell) {
    shift += links.exit_rate(cell) * mass.values()[cell];
  }
  shift = mass.ranks().sum(shift) / growth;
  double apart = 2;
  for (int step = 0; step < most_steps; ++step) {
    Field both = mass;
    both.vector() = (mass.vector() + spread.vector()) / 2;
    Resolvent resolvent(links, shift, preconditioner, both, Resolvent::tail_floor(mass.grid()));
    for (Field* start : {&mass, &spread}) {
      resolvent.apply(*start, 1e-4 * std::min(apart, 1e-2));
      start->vector() = start->vector().cwiseMax(0);
      start->normalise();
    }
    const double before = std::exchange(apart, l1_distance(mass, spread));
    if (apart < 1e-10) {
      // The solves leave the far tails rough, and KL needs their logarithms.
      relax(links, shift, static_cast<int>(std::ranges::max(mass.grid().shape())), mass);
      return mass;
    }
    if (apart > before / growth) shift /= growth;
  }
  throw NoConvergence("the flow comes to rest in different places from different starts");
}

/// Runs the flow until doubling the time no longer moves it.
Field run_to_rest(const Solver& solver, Field mass) {
  const std::vector<Index> shape = mass.grid().shape();
  const auto longest = static_cast<double>(*std::ranges::max_element(shape));
  const auto steps = Exponentials::make(solver.generator(), mass.ranks(), {1e-11, HUGE_VAL}, false);
  steps->restart(solver.generator().source());
  constexpr double most_jumps = Exponentials::most_jumps_a_step;
  double time = steps->step(mass, 0, 1e200, most_jumps);
  while (steps->jumps() < 200 * longest * longest) {
    steps->flush(mass);
    const Field before = mass;
    for (const double until = 2 * time; time < until;) {
      time += steps->step(mass, time, time, most_jumps);
    }
    steps->flush(mass);
    if (l1_distance(before, mass) < 1e-8) return mass;
  }
  throw NoSteadyState(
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
  throw NoSteadyState(
      "the flow comes to rest in different places from different starts, and the grid is too large "
      "to solve for its steady state directly; use fewer cells");
}

/// In the quickest way that fits.
Field solve_for_steady(const Solver& solver, const std::optional<ResolventCost>& cost) {
  if (!cost) return steady_by_running(solver);
  if (Resolvent::is_direct(cost->preconditioner)) return steady_by_elimination(solver);
  try {
    return steady_by_iteration(solver, cost->preconditioner);
  } catch (const NoConvergence& failure) {
    throw NoSteadyState("the steady state cannot be found by iterations: {}; use fewer cells",
                        failure.what());
  }
}

/// Why an open box does not hold the law with these masses; empty if it does.
std::string why_not_held(const Solver& solver, const Field& mass,
                         const std::optional<std::vector<Well>>& wells) {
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
  const auto point = wells ? distant_mass(*wells, domain.padded(), log_integral)
                           : distant_mass(*dynamics.potential(), dynamics.beta(), domain.padded(),
                                          log_integral, domain.ranks());
  if (!point) return {};
  return "the open box does not hold the target, which has mass near " + format_point(*point);
}

}  // namespace

Field steady_logarithms(const Solver& solver, double memory_bytes, const Start* guess) {
  if (solver.log_equilibrium() != nullptr) return *solver.log_equilibrium();
  const LoggedStage stage(LogStage::steady_state);
  const Domain& domain = solver.domain();
  if (solver_bytes(solver.generator().dynamics(), domain.grid(), PropagatorKind::uniformization) <
      memory_bytes) {
    if (std::optional<Field> balanced = steady_by_balance(solver)) return std::move(*balanced);
  }
  // Ten seconds, in which a flow that starts near its rest gets there.
  constexpr double slow_factorisation = 1e10;
  const auto cost = resolvent_cost(solver.generator(), memory_bytes);
  const bool quick = cost && cost->preconditioner == Preconditioner::elimination &&
                     cost->set_up <= slow_factorisation;
  Field logarithms = domain.blank();
  if (guess != nullptr && !quick) {
    place(*guess, domain.grid(), logarithms);
    logarithms = run_to_rest(solver, logarithms);
  } else {
    logarithms = solve_for_steady(solver, cost);
  }
  // Under signed rates the far tails ripple about zero, and only their size has a meaning.
  logarithms.vector() = logarithms.vector().cwiseAbs();
  vector_math::log(logarithms.values());
  normalise_logarithms(logarithms);
  return logarithms;
}

SteadyState steady_state(const Solver& solver, bool required, double memory_bytes,
                         const std::optional<std::vector<Well>>& wells, const Start* guess) {
  if (solver.generator().dynamics().depends_on_time()) {
    return {std::nullopt, "the drift depends on time, so there is no target"};
  }
  if (solver.domain().grid().absorbs()) return {std::nullopt, "a wall absorbs the flow"};
  const auto cost = resolvent_cost(solver.generator(), memory_bytes);
  const bool quick =
      cost && cost->preconditioner == Preconditioner::elimination && cost->set_up < 1e9;
  const bool reversible = solver.log_equilibrium() != nullptr;
  if (!reversible && !required && !quick) {
    return {std::nullopt,
            "the target of this drift has to be solved for, which `steady_state = true` asks"};
  }
  Field logarithms = steady_logarithms(solver, memory_bytes, guess);
  Field mass = logarithms;
  vector_math::exp(mass.values());
  std::string why_missing = why_not_held(solver, mass, wells);
  if (!why_missing.empty()) return {std::nullopt, std::move(why_missing)};
  return {std::move(logarithms), {}};
}

}  // namespace gaussgap::fokker_planck
