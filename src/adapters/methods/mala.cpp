#include "particles/mala.hpp"
#include "adapters/methods/sampler.hpp"

namespace gaussgap {
namespace {

class MalaMethod final : public ParticleMethod<Mala> {
 public:
  MalaMethod(const Table& table, const Problem& problem, const Group& top,
             const FokkerPlanckMethod* flow)
      : ParticleMethod(table, problem, top, flow, "mala", Scheme::metropolis) {}

  void start() override { sampler_.emplace(*problem_.dynamics, first_particles(), options_); }

  void observe(const Instant& instant) override {
    ParticleMethod::observe(instant);
    if (!instant.recorded) return;
    const double rate = sampler_->acceptance_rate();
    output_.append("acceptance_rate", rate);
    // MALA cannot diverge. With too long a step it stands still.
    const auto proposals = double(steps_until(instant.time, options_.step) * count_);
    if (instant.last && rate < 0.01 && proposals >= 100) {
      throw ComputeError(
          "[mala]: at t = {:g} only {:.2g} % of the proposals have been accepted: the step {:g} is "
          "past the stable range; use a smaller step",
          instant.time, 100 * rate, options_.step);
    }
  }

  void finish() override {
    ParticleMethod::finish();
    const Index unmoved = sampler_->unmoved();
    output_.set("unmoved", static_cast<double>(unmoved));
    output_.mark_whole_numbers("unmoved");
    std::string note =
        fmt::format("MALA accepted {:.1f} % of its proposals.", 100 * sampler_->acceptance_rate());
    if (unmoved > 0) {
      note += fmt::format(" {} particles never left their start; use a smaller step.", unmoved);
    }
    output_.note(note);
  }
};

const Registration mala_registration(MethodKind{
    .name = "mala",
    .description = "The Metropolis-adjusted Langevin algorithm",
    .keys = sampler_keys(),
    .maker = maker<MalaMethod, FokkerPlanckMethod>()});

}  // namespace
}  // namespace gaussgap
