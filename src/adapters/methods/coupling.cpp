#include "particles/coupling.hpp"

#include <cmath>

#include "adapters/methods/exact_draws.hpp"
#include "adapters/methods/gaussian_flow.hpp"
#include "base/number_text.hpp"
#include "experiment/shared_start.hpp"
#include "experiment/stepping.hpp"
#include "fokker_planck/extent.hpp"

namespace gaussgap {
namespace {

class CouplingMethod final : public Method {
 public:
  CouplingMethod(const Table& table, const Problem& problem, const Group& top,
                 const GaussianFlowMethod* gaussian_flow, const FokkerPlanckMethod* exact_flow)
      : problem_(problem), exact_flow_(exact_flow), output_(top.group("coupling")) {
    options_.particles = table.integer("particles");
    options_.seed = static_cast<std::uint64_t>(table.integer("seed"));
    options_.end = problem.schedule.end();
    options_.longest_step = table.optional_real("step").value_or(INFINITY);
    if (options_.end > 1e9 * options_.longest_step) {
      throw table.error("step", "would need more than 1e9 steps");
    }
    options_.confidence = table.real("confidence");
    if (!AdditiveNoise::of(*problem.dynamics)) {
      throw table.error("", "needs a diffusion that does not depend on position");
    }
    if (gaussian_flow != nullptr) options_.flow = gaussian_flow->options();
  }

  Footprint footprint() const override {
    return {.memory_bytes =
                8.0 * 12 * double(options_.particles) * double(problem_.dynamics->dimension()),
            .output_bytes = 8.0 * 4 * double(problem_.schedule.records().count()),
            .description = fmt::format("{} pairs", options_.particles),
            .memory_key = "coupling.particles",
            .divided = true};
  }

  void start() override {
    coupling_.emplace(*problem_.dynamics, *problem_.start, exact_start(), options_, problem_.ranks);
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
        "By coupling, {} <= W2 <= {} between the flows{} at the end (statistical, each side "
        "at {:g} % confidence).",
        format_lower(last_.lower, 4), format_upper(last_.upper, 4),
        problem_.has_walls() ? " without the walls" : "", 100 * options_.confidence));
    if (allowances_ > 0) explain_allowance();
    if (last_.step_bias > 0.1 * last_.upper && last_.upper > 1e-8) {
      output_.note(
          fmt::format("The coupling's bounds allow {:.2g} for the bias of its {} steps; a shorter "
                      "`coupling.step` would narrow them.",
                      last_.step_bias, coupling_->steps()));
    }
  }

  void persist(State& state) override {
    state.keep("paths", *coupling_);
    state.keep("upper", last_.upper);
    state.keep("lower", last_.lower);
    state.keep("step_bias", last_.step_bias);
    state.hint("allowances", allowances_);
    state.hint("infinite_uppers", infinite_uppers_);
  }

 private:
  Coupling::ExactStart exact_start() const {
    if (const std::optional<Gaussian> other = problem_.gaussian_exact_start()) {
      return optimally_coupled(*problem_.start, *other);
    }
    if (const SharedStart* shared = problem_.shared_start.get()) {
      return {[=, this](Cloud& cloud) { shared->map_draws(*problem_.start, cloud.positions()); },
              shared->spread()};
    }
    const auto box = fokker_planck::Extent::of(exact_flow_->grid());
    return {[this](Cloud& cloud) {
              cloud = draw_exact_start(problem_, exact_flow_, cloud.count(), options_.seed);
            },
            StartSpread::of_box(box.lower, box.upper)};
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

  const Problem& problem_;
  const FokkerPlanckMethod* exact_flow_;
  Group output_;
  CouplingOptions options_;
  std::optional<Coupling> coupling_;
  CouplingBounds last_;
  Index allowances_ = 0;  ///< the recorded times at which `upper` allowed for a rare path
  Index infinite_uppers_ = 0;
};

const Registration coupling_registration(MethodKind{
    .name = "coupling",
    .description = "A Monte Carlo bracket on W2 between the flows",
    .keys =
        {// The margins rest on the central limit theorem, which needs some paths.
         Key::integer("particles", 100, 1e9, "The number of pairs of paths").by_default(4000),
         seed_key("Of their starts and their noise"),
         Key::real("confidence", {0.8, 1, true}, "Of each bound")
             .by_default(CouplingOptions{}.confidence),
         Key::real("step", Limits::positive(),
                   "A limit on the step, which otherwise follows the drift's rates")},
    .maker = maker<CouplingMethod, GaussianFlowMethod, FokkerPlanckMethod>()});

}  // namespace
}  // namespace gaussgap
