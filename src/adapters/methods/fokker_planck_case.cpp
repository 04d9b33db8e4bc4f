#include "adapters/methods/fokker_planck_case.hpp"

#include "fokker_planck/generator/rates.hpp"
#include "fokker_planck/grid_choice/automatic_grid.hpp"

namespace gaussgap {

using namespace fokker_planck;

Keys FokkerPlanckCase::declared() {
  return grid_keys() +
         Keys{
             Key::real("grid_tolerance", Limits::positive(),
                       "The largest error that chosen cells may have, as a share of the spread")
                 .by_rule("0.003, 0.03, 0.05, 0.1 in 1 to 4 dimensions"),
             Key::choice("rates", {"scharfetter-gummel", "midpoint"},
                         "The rates between cells; the thesis and FPlanck use the second"),
             Key::choice("propagator",
                         {"automatic", "uniformization", "krylov", "expokit", "shift-invert"},
                         "How time is stepped"),
             Key::real("tolerance", Limits::between(1e-14, 0.1),
                       "The error of time stepping over the run, in L1, without the grid's own")
                 .by_default(SolverOptions{}.tolerance),
             Schedule::interval_key("save_every", "snapshots of the masses", "first and last"),
             Key::flag("continuum", true,
                       "`false` leaves out the continuum moments, and the coarser grids they take"),
             Key::flag("exit_time", false,
                       "Finds the mean time from the start to an absorbing wall, over all time"),
             Key::flag("currents", false, "Saves the probability current with each snapshot"),
             Key::flag("save_operator", false, "Saves the generator as a sparse matrix"),
             Key::flag("steady_state", false, "Saves the steady state, also out of equilibrium"),
             Key::integer("eigenvalues", 0, 200,
                          "How many of the slowest modes to find, counting the steady state")
                 .by_default(0)};
}

FokkerPlanckCase::FokkerPlanckCase(const Table& table, const Problem& problem,
                                   const LambertOptions* gaussian_flow)
    : GivenGrid(problem.grid.value()),
      gaussian_flow(gaussian_flow),
      options{.rates = static_cast<RateScheme>(table.choice("rates")),
              .propagator = static_cast<PropagatorKind>(table.choice("propagator")),
              .tolerance = table.real("tolerance"),
              .horizon = problem.schedule.end()},
      start(problem.exact_start.value()),
      snapshots(problem.schedule.cadence(table, "save_every")),
      continuum(table.flag("continuum")),
      exit_time(table.flag("exit_time")),
      steady_state(table.flag("steady_state")),
      currents(table.flag("currents")),
      save_operator(table.flag("save_operator")),
      eigenvalues(table.integer("eigenvalues")) {
  if (problem.dynamics->depends_on_time() && options.propagator > PropagatorKind::uniformization) {
    throw table.error("propagator",
                      "cannot follow a drift that depends on time; use \"automatic\"");
  }
  try {
    require_gridable(*problem.dynamics, options.rates);
  } catch (const InputError& error) {
    throw problem.error("target", "diffusion",
                        fmt::format("does not suit [fokker_planck]: {}", error.what()));
  }
  grid_tolerance = fokker_planck::default_grid_tolerance(grid.dimension());
  if (!cells_given) {
    table.fill_default("grid_tolerance", {grid_tolerance});
    grid_tolerance = table.real("grid_tolerance");
  } else if (table.has("grid_tolerance")) {
    throw table.error("grid_tolerance", "chooses the cells, so it cannot go with `cells`");
  }
  if (table.resumed_format() != 1) {
    options.most_tail_error = fokker_planck::most_tail_share * grid_tolerance;
  }
  if (exit_time && !grid.absorbs()) {
    throw table.error("exit_time", "needs a wall that absorbs: see `boundary`");
  }
  if (exit_time && problem.dynamics->depends_on_time()) {
    throw table.error("exit_time",
                      "needs a target that does not depend on time; `survival` does not");
  }
  if (grid.absorbs() && (steady_state || eigenvalues > 0)) {
    throw table.error(steady_state ? "steady_state" : "eigenvalues",
                      "needs a flow that comes to rest, and a wall absorbs this one");
  }
  if (grid.absorbs() && problem.has("jko")) {
    throw problem.error("jko", "", "keeps all its mass, so it cannot go with an absorbing wall");
  }
  if (cells_given && eigenvalues > grid.size()) {
    throw table.error("eigenvalues", fmt::format("is more than the grid's {} cells", grid.size()));
  }
  if (problem.dynamics->depends_on_time() && (steady_state || eigenvalues > 0)) {
    throw table.error(steady_state ? "steady_state" : "eigenvalues",
                      "has no meaning for a drift that depends on time");
  }
}

}  // namespace gaussgap
