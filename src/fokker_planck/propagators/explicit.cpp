#include "fokker_planck/propagators/explicit.hpp"

namespace gaussgap::fokker_planck {

ExplicitSteps::ExplicitSteps(const Generator& generator, const Communicator& ranks,
                             ErrorBudget budget, bool observed)
    : generator_(&generator),
      budget_(budget),
      // Rates that depend on time take many exponentials a step, whose arrays are cached.
      exponentials_(Exponentials::make(
          generator, ranks,
          {budget.tolerance / (generator.dynamics().depends_on_time() ? 20 : 1), budget.horizon},
          generator.dynamics().depends_on_time())) {
  if (!generator.dynamics().depends_on_time()) exponentials_->restart(generator.source());
  for (const Axis& axis : generator.grid().axes) {
    const auto cells = static_cast<double>(axis.cells);
    jumps_to_mix_ = std::max(jumps_to_mix_, 20 * cells * cells);
    // Mass must not be able to cross an open box and come back between two looks.
    if (axis.open(0) || axis.open(1))
      most_jumps_ = std::min(most_jumps_, std::max(2 * cells, 64.0));
    if (observed) most_jumps_ = std::min(most_jumps_, std::max(cells / 2, 16.0));
  }
}

double ExplicitSteps::step(Field& mass, double age, double duration) {
  refuse_endless(age, mass.ranks());
  return counted(exponentials_->step(mass, age, duration, most_jumps_));
}

double ExplicitSteps::counted(double covered) {
  effort_ += covered * cost_rate(covered);
  return covered;
}

double ExplicitSteps::cost_rate(double duration) const {
  const double jumps = std::clamp(exponentials_->rate() * duration, 1.0, most_jumps_);
  const double per_cell = 0.5 * static_cast<double>(generator_->grid().dimension());
  return exponentials_->work_rate() * per_cell * (1 + 5 / std::sqrt(jumps));
}

void ExplicitSteps::refuse_endless(double age, const Communicator& ranks) const {
  const double work = exponentials_->work_rate() * (budget_.horizon - age) / ranks.size();
  if (exponentials_->jumps() < jumps_to_mix_ || work < 1e14) return;
  throw ComputeError(
      "at t = {:g} the flow has not settled, and uniformization would need {:.1g} more products "
      "to reach t = {:g}; implicit steps need propagator = \"automatic\", a drift that does not "
      "depend on time, and a grid small enough to factorise",
      age, exponentials_->rate() * (budget_.horizon - age), budget_.horizon);
}

}  // namespace gaussgap::fokker_planck
