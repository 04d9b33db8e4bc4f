#include "particles/coupling.hpp"

#include <cmath>

#include "methods/case_basics.hpp"
#include "methods/fokker_planck.hpp"
#include "methods/gaussian_flow.hpp"
#include "parallel/number_text.hpp"

namespace gaussgap::coupling_adapter {
namespace {

class CouplingMethod final : public Method {
 public:
  CouplingMethod(const Table& table, Context& context)
      : context_(context), output_(context.output.group("coupling")) {
    // The margins rest on the central limit theorem.
    options_.particles = table.integer("particles", 4000, 100, 1'000'000'000);
    options_.seed = static_cast<std::uint64_t>(table.integer("seed", 0, 0, Index{1} << 53));
    options_.end = context.schedule.end();
    options_.longest_step = table.optional_real("step", Reals::positive).value_or(INFINITY);
    if (options_.end > 1e9 * options_.longest_step) {
      throw table.error("step", "would need more than 1e9 steps");
    }
    options_.confidence = table.real("confidence", options_.confidence);
    if (options_.confidence < 0.8 || options_.confidence >= 1) {
      throw table.error("confidence", "must be at least 0.8 and below 1");
    }
    if (!context.dynamics->constant_diffusion()) {
      throw table.error("", "needs a diffusion that depends on neither position nor time");
    }
    if (const auto* flow = context.find<GaussianFlowMethod>()) options_.flow = flow->options();
  }

  Footprint footprint() const override {
    return {.memory_bytes =
                8.0 * 12 * double(options_.particles) * double(context_.dynamics->dimension()),
            .output_bytes = 8.0 * 4 * double(context_.schedule.records().count()),
            .description = fmt::format("{} pairs", options_.particles),
            .memory_key = "coupling.particles",
            .divided = true};
  }

  void start() override {
    coupling_.emplace(*context_.dynamics, *context_.start, exact_start(), options_, context_.ranks);
  }

  // Moving only to recorded times keeps the paths independent of the other methods' stops.
  void observe(const Instant& instant) override {
    if (!instant.recorded) return;
    coupling_->advance_to(instant.time);
    last_ = coupling_->bounds();
    if (!last_.unsampled.empty()) ++allowances_;
    if (std::isinf(last_.upper)) ++infinite_uppers_;
    output_.append("upper", last_.upper);
    output_.append("lower", last_.lower);
    output_.append("distance", last_.distance);
    output_.append("step_bias", last_.step_bias);
  }

  void finish() override {
    output_.attribute("confidence", options_.confidence);
    for (const char* name : {"upper", "lower"}) {
      output_.attribute(name, "confidence", options_.confidence);
    }
    output_.attribute("steps", static_cast<double>(coupling_->steps()));
    output_.headline(fmt::format(
        "By coupling, {} <= W2 <= {} between the flows at the end (statistical, each side "
        "at {:g} % confidence).",
        format_lower(last_.lower, 4), format_upper(last_.upper, 4), 100 * options_.confidence));
    if (allowances_ > 0) explain_allowance();
    if (last_.step_bias > 0.1 * last_.upper && last_.upper > 1e-8) {
      output_.note(
          fmt::format("The coupling's bounds allow {:.2g} for the bias of its {} steps; a shorter "
                      "`coupling.step` would narrow them.",
                      last_.step_bias, coupling_->steps()));
    }
  }

  void persist(State& state) override {
    coupling_->persist(state);
    for (double* value : {&last_.upper, &last_.lower, &last_.step_bias}) state.keep(*value);
    if (state.format() == 1) return;
    state.keep(allowances_);
    state.keep(infinite_uppers_);
  }

 private:
  Coupling::ExactStart exact_start() const {
    if (const std::optional<Gaussian> other = gaussian_start_of_exact_flow(context_)) {
      return optimally_coupled(*context_.start, *other);
    }
    const std::vector<Axis>& axes = context_.find<FokkerPlanckMethod>()->mass().grid().axes;
    Vector lower(std::ssize(axes));
    Vector upper(std::ssize(axes));
    for (Index j = 0; j < lower.size(); ++j) {
      lower(j) = axes[j].lower;
      upper(j) = axes[j].upper;
    }
    return {
        [this](Cloud& cloud) { cloud = draw_exact_start(context_, cloud.count(), options_.seed); },
        StartSpread::of_box(lower, upper)};
  }

  /// Collective.
  void explain_allowance() {
    const std::string place = coupling_->bounds().unsampled;
    const std::string reason =
        fmt::format("at {} of the recorded times too few paths have reached {}, {}", allowances_,
                    place.empty() ? "a well or a region of escape" : place,
                    infinite_uppers_ > 0
                        ? "and no `moment_profile` of the target limits how far a rare one goes"
                        : "so it allows for a rare one; that allowance falls as the root of "
                          "`coupling.particles`");
    output_.attribute("upper", "reason", reason);
    output_.note(fmt::format("The coupling's upper bound is {}: {}.",
                             infinite_uppers_ > 0 ? "inf" : "widened", reason));
  }

  Context& context_;
  Group output_;
  CouplingOptions options_;
  std::optional<Coupling> coupling_;
  CouplingBounds last_;
  Index allowances_ = 0;  ///< the recorded times at which `upper` allowed for a rare path
  Index infinite_uppers_ = 0;
};

const Registration registration(MethodKind{.name = "coupling",
                                           .keys = {"particles", "seed", "confidence", "step"},
                                           .make = make_adapter<CouplingMethod>});

}  // namespace
}  // namespace gaussgap::coupling_adapter
