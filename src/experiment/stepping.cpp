#include "experiment/stepping.hpp"

#include <cmath>

namespace gaussgap {
namespace {

/// With the default number of particles, about ten minutes a dimension.
constexpr double most_default_steps = 1e7;

double default_step(const Table& table, const Problem& problem, Scheme scheme,
                    const Gaussian& start) {
  const Schedule& schedule = problem.schedule;
  const double longest = schedule.longest_default_step();
  if (table.resumed_format() == 1) return longest;
  const StepRequest request{.scheme = scheme,
                            .end = schedule.end(),
                            .interval = std::min(schedule.rough_interval(),
                                                 table.optional_real("save_every").value_or(never)),
                            .longest = longest,
                            .shortest = std::min(longest, schedule.end() / most_default_steps)};
  const double step = accurate_step(*problem.dynamics, start, request);
  if (step < request.shortest) {
    throw table.error(
        "step", fmt::format("has no default here: the target changes so fast that an accurate step "
                            "is below {:.2g}, and time.end would take more than {:g} of them. Give "
                            "a step, or shorten time.end",
                            request.shortest, most_default_steps));
  }
  // Whole parts, so that the default steps of all methods meet at the same recorded times.
  return longest / std::ceil(longest / step * (1 - 1e-6));
}

}  // namespace

Key step_key() {
  return Key::real("step", Limits::positive(),
                   "h. It must divide `time.end` and `time.record_every`")
      .by_rule("from the target's rates");
}

Key seed_key(std::string description) {
  return Key::integer("seed", 0, 0x1p53, std::move(description)).by_default(0);
}

double read_step(const Table& table, const Problem& problem, Scheme scheme, const Gaussian& start) {
  if (!table.has("step")) table.fill("step", {default_step(table, problem, scheme, start)});
  return problem.schedule.step(table);
}

}  // namespace gaussgap
