#include "adapters/methods/bound_summary.hpp"
#include "adapters/methods/sampler.hpp"
#include "base/number_text.hpp"
#include "bounds/posterior/certificate.hpp"
#include "particles/ula_bound.hpp"
#include "variational/optimal_gaussian.hpp"

namespace gaussgap {
namespace {

class UlaMethod final : public ParticleMethod<Ula> {
 public:
  UlaMethod(const Table& table, const Problem& problem, const Group& top,
            const FokkerPlanckMethod* flow)
      : ParticleMethod(table, problem, top, flow, "ula", Scheme::euler_maruyama),
        accuracy_(table.optional_real("accuracy")) {
    if (!accuracy_) return;
    if (const std::string missing = missing_hypothesis(); !missing.empty()) {
      throw table.error("accuracy", "rests on ULA's bound, which needs " + missing);
    }
  }

  void start() override {
    sampler_.emplace(*problem_.dynamics, first_particles(), options_);
    if (!missing_hypothesis().empty()) return;
    const Dynamics& dynamics = *problem_.dynamics;
    const Constants& constants = dynamics.constants();
    const FactoredGaussian optimum = optimal_gaussian(dynamics, std::nullopt, problem_.ranks);
    const Certificate of_start =
        certify_beside(dynamics, *gaussian_start_, optimum,
                       certify(dynamics, optimum, problem_.ranks), problem_.ranks);
    bound_ = {*constants.alpha, *constants.smoothness, dynamics.beta(), dynamics.dimension(),
              of_start.upper.euclidean};
    // A quadratic's integrals are exact.
    enclosed_ = of_start.enclosed || dynamics.regularity().is_affine();
  }

  void observe(const Instant& instant) override {
    ParticleMethod::observe(instant);
    if (!instant.recorded) return;
    const auto steps = static_cast<double>(steps_until(instant.time, options_.step));
    last_upper_ = bound_ ? bound_->after(steps, options_.step) : INFINITY;
    output_.append("upper", last_upper_);
  }

  void finish() override {
    ParticleMethod::finish();
    if (!bound_) return output_.note("ULA has no bound: it needs " + missing_hypothesis() + ".");
    write_grounds(output_, "upper", problem_.dynamics->constants().declared, enclosed_);
    output_.note(
        std::isfinite(last_upper_)
            ? fmt::format("ULA's law is within W2 <= {} of the target ({}).",
                          format_upper(last_upper_, 4),
                          grounds_of_bound(problem_.dynamics->constants().declared, enclosed_))
            : fmt::format("ULA has no bound: it needs a step of at most 1 / L = {}.",
                          format_lower(1 / bound_->smoothness, 4)));
    if (!accuracy_) return;
    output_.set("step_for_accuracy", bound_->step_for(*accuracy_));
    output_.set("iterations_for_accuracy",
                bound_->steps_for(*accuracy_, bound_->step_for(*accuracy_)));
    // The count is for the step as it is printed.
    const std::string step = format_lower(bound_->step_for(*accuracy_), 4);
    output_.note(fmt::format("For W2 <= {}, {:.0f} iterations of ULA with the step {} suffice.",
                             *accuracy_, bound_->steps_for(*accuracy_, std::stod(step)), step));
  }

  void persist(State& state) override {
    ParticleMethod::persist(state);
    state.keep("upper", last_upper_);
  }

 private:
  std::string missing_hypothesis() const {
    if (problem_.dynamics->potential() == nullptr) return "a target with a potential";
    if (!gaussian_start_) return "a Gaussian start, which that of [fokker_planck] is not";
    const Constants& constants = problem_.dynamics->constants();
    if (constants.alpha.value_or(0) <= 0) return "a positive alpha, proved or declared";
    return constants.smoothness
               ? ""
               : "an upper limit L on the curvature, which a formula may declare as `smoothness`";
  }

  std::optional<double> accuracy_;
  std::optional<UlaBound> bound_;
  bool enclosed_ = false;  ///< whether the start's distance rests on no estimated integral
  double last_upper_ = INFINITY;
};

const Registration ula_registration(MethodKind{
    .name = "ula",
    .description = "The unadjusted Langevin algorithm",
    .keys = sampler_keys() +
            Keys{Key::real("accuracy", Limits::positive(),
                           "A W2 to the target, for which to find a step and an iteration count")},
    .maker = maker<UlaMethod, FokkerPlanckMethod>()});

}  // namespace
}  // namespace gaussgap
