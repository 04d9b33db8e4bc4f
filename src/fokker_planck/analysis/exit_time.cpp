#include "fokker_planck/analysis/exit_time.hpp"

#include <cmath>

#include "fokker_planck/generator/domain.hpp"
#include "fokker_planck/resolvent/resolvent.hpp"

namespace gaussgap::fokker_planck {
namespace {

/// Elimination takes one step this long, beside which any exit that ever comes is at once.
constexpr double endless_step = 1e150;
constexpr double exit_tolerance = 1e-10;

/// The time spent in each cell. A resolvent takes a step of random length with the mean 1 / shift,
/// so that is the sum of the survivors of all such steps, over the shift. It is nothing if too many
/// survive for the sum to end soon.
std::optional<Field> time_in_cells(const Solver& solver, const Links& links, double shift,
                                   Preconditioner preconditioner) {
  constexpr double most_survivors = 0.5;
  constexpr int most_steps = 100;
  Field mass = solver.padded_mass();
  Field times = mass.blank();
  // The solutions reach every cell, so all are measured alike.
  Field even = mass.blank();
  even.vector().setConstant(1 / static_cast<double>(mass.grid().size()));
  Resolvent resolvent(links, shift, preconditioner, even, 0);
  double alive = 1;
  for (int step = 0; step < most_steps; ++step) {
    resolvent.apply(mass, exit_tolerance);
    solver.domain().empty_sinks(mass);
    const double survivors = mass.total();
    if (survivors > most_survivors && step == 0) return std::nullopt;
    times.vector() += alive / shift * mass.vector();
    alive *= survivors;
    if (alive <= exit_tolerance) return times;
    mass.normalise();
  }
  return std::nullopt;
}

}  // namespace

ExitTime exit_time(const Solver& solver, double memory_bytes, double most_outside) {
  const Domain& domain = solver.domain();
  const auto cost = resolvent_cost(solver.generator(), memory_bytes);
  if (!cost) throw InputError("the grid is too large to solve on; use fewer cells");
  const Links links = links_of(solver.generator(), solver.padded_mass());
  std::optional<Field> times;
  if (Resolvent::is_direct(cost->preconditioner)) {
    times = time_in_cells(solver, links, 1 / endless_step, cost->preconditioner);
    if (!times || times->total() > 1e-10 * endless_step) return {HUGE_VAL};
  }
  double shift = 0;
  for (Index cell = 0; cell < links.size(); ++cell) shift = std::max(shift, links.exit_rate(cell));
  shift = domain.ranks().max(shift) / static_cast<double>(std::ranges::max(domain.grid().shape()));
  for (int tries = 0; !times; ++tries, shift /= 100) {
    if (tries == 10) throw NoConvergence("the exit is too slow for iterations; use fewer cells");
    times = time_in_cells(solver, links, shift, cost->preconditioner);
  }
  const double total = times->total();
  const double outside = domain.outside(marginals(*times)).sum() / total;
  if (outside > most_outside) {
    throw InputError(
        "about {:.2g} of the time before the exit is spent outside the open box; widen it, unless "
        "nothing draws the flow back and the mean is infinite",
        std::min(outside, 1.0));
  }
  Field shares = domain.crop(*times);
  shares.vector() = shares.vector().cwiseMax(0);
  shares.normalise();
  const Presence presence = Presence::of(shares);
  ExitTime found{total};
  domain.ranks().agree([&] {
    found.features = {solver.generator().dynamics(), nullptr, presence, total};
  });
  return found;
}

}  // namespace gaussgap::fokker_planck
