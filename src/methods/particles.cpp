// [ula], [mala] and [svgd].
#include <cmath>

#include "bounds/posterior/certificate.hpp"
#include "methods/bound_summary.hpp"
#include "methods/case_basics.hpp"
#include "methods/stepping.hpp"
#include "parallel/number_text.hpp"
#include "particles/mala.hpp"
#include "particles/svgd.hpp"
#include "particles/ula.hpp"
#include "variational/optimal_gaussian.hpp"

namespace gaussgap::particles_adapter {
namespace {

constexpr Index most_particles = 1'000'000'000;
/// A step costs the square of their number.
constexpr Index most_svgd_particles = 1'000'000;

/// What the three methods share: their keys, their clock and their datasets.
template <class Sampler>
class ParticleMethod : public Method {
 public:
  ParticleMethod(const Table& table, Context& context, const std::string& name, Scheme scheme,
                 Index usual, Index most)
      : context_(context),
        output_(context.output.group(name)),
        count_(table.integer("particles", usual, 2, most)),
        // Work of format 1 began its samplers at [start], wherever the exact flow did.
        gaussian_start_(table.resumed_format() == 1 ? context.start
                                                    : gaussian_start_of_exact_flow(context)),
        name_(name) {
    if (scheme != Scheme::euler_maruyama) context.potential_for(table);
    options_ = {read_step(table, context, scheme, rough_exact_start(context)),
                static_cast<std::uint64_t>(table.integer("seed", 0, 0, Index{1} << 53)),
                context.schedule.end()};
    if (table.has("save_every")) {
      snapshots_ = context.schedule.cadence(table, "save_every", options_.step);
    }
  }

  Footprint footprint() const override {
    const auto dimension = static_cast<double>(context_.dynamics->dimension());
    const double cloud = 8 * double(count_) * dimension;
    const double fields = cloud * double(1 + (snapshots_ ? snapshots_->count() : 0));
    const double row = 8 * (dimension * (dimension + 1) + 1);
    return {.memory_bytes = 4 * cloud,
            .output_bytes = fields + row * double(context_.schedule.records().count()),
            .description = fmt::format("{} particles, {} steps", count_,
                                       steps_until(options_.end, options_.step)),
            .field_bytes = fields,
            .memory_key = name_ + ".particles",
            .divided = true};
  }

  double next_stop(double now) const override {
    return snapshots_ ? snapshots_->next_after(now) : never;
  }

  void advance(double time) override {
    try {
      sampler_->advance_to(steps_until(time, options_.step));
    } catch (const ComputeError& error) {
      throw ComputeError("[{}]: {}", name_, error.what());
    }
  }

  void observe(const Instant& instant) override {
    const Cloud& cloud = sampler_->cloud();
    if (instant.recorded) {
      const Moments moments = cloud.moments();
      output_.append("mean", moments.mean);
      output_.append("covariance", moments.covariance);
    }
    if (snapshots_ && snapshots_->due(instant)) {
      output_.append("snapshot_time", instant.time, "snapshot_time");
      output_.append_field("snapshots", cloud.row_major(), cloud.block(),
                           {"snapshot_time", "particle", coordinate_axis});
    }
  }

  void finish() override {
    const Cloud& cloud = sampler_->cloud();
    output_.set_field("particles", cloud.row_major(), cloud.block(), {"particle", coordinate_axis});
  }

  void persist(State& state) override { sampler_->persist(state); }

  std::optional<Law> law() const override {
    Law law;
    law.particles = &sampler_->cloud().positions();
    return law;
  }

 protected:
  Cloud first_particles() const {
    return gaussian_start_ ? Cloud(*gaussian_start_, count_, options_.seed, context_.ranks)
                           : draw_exact_start(context_, count_, options_.seed);
  }

  Context& context_;
  Group output_;
  Index count_;
  std::optional<Gaussian> gaussian_start_;
  ParticleOptions options_;
  std::optional<Sampler> sampler_;

 private:
  std::string name_;
  std::optional<Cadence> snapshots_;
};

class UlaMethod final : public ParticleMethod<Ula> {
 public:
  UlaMethod(const Table& table, Context& context)
      : ParticleMethod(table, context, "ula", Scheme::euler_maruyama, 10'000, most_particles),
        accuracy_(table.optional_real("accuracy", Reals::positive)) {
    if (!accuracy_) return;
    if (const std::string missing = missing_hypothesis(); !missing.empty()) {
      throw table.error("accuracy", "rests on ULA's bound, which needs " + missing);
    }
  }

  void start() override {
    sampler_.emplace(*context_.dynamics, first_particles(), options_);
    if (!missing_hypothesis().empty()) return;
    const Dynamics& dynamics = *context_.dynamics;
    const Constants& constants = dynamics.constants();
    const FactoredGaussian optimum = optimal_gaussian(dynamics, std::nullopt, context_.ranks);
    const Certificate of_start =
        certify_beside(dynamics, *gaussian_start_, optimum,
                       certify(dynamics, optimum, context_.ranks), context_.ranks);
    bound_ = {*constants.alpha, *constants.smoothness, dynamics.beta(), dynamics.dimension(),
              of_start.upper.euclidean};
    // A quadratic's integrals are exact.
    enclosed_ = of_start.enclosed || dynamics.regularity().degree.value_or(2) <= 1;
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
    output_.attribute("upper", "constants", origin_of_constants(*context_.dynamics));
    output_.attribute("upper", "integrals", origin_of_integrals(enclosed_));
    output_.note(std::isfinite(last_upper_)
                     ? fmt::format("ULA's law is within W2 <= {} of the target ({}).",
                                   format_upper(last_upper_, 4),
                                   grounds_of_bound(*context_.dynamics, enclosed_))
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
    state.keep(last_upper_);
  }

 private:
  std::string missing_hypothesis() const {
    if (context_.dynamics->potential() == nullptr) return "a target with a potential";
    if (!gaussian_start_) return "a Gaussian start, which that of [fokker_planck] is not";
    const Constants& constants = context_.dynamics->constants();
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

class MalaMethod final : public ParticleMethod<Mala> {
 public:
  MalaMethod(const Table& table, Context& context)
      : ParticleMethod(table, context, "mala", Scheme::metropolis, 10'000, most_particles) {}

  void start() override { sampler_.emplace(*context_.dynamics, first_particles(), options_); }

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

class SvgdMethod final : public ParticleMethod<Svgd> {
 public:
  SvgdMethod(const Table& table, Context& context)
      : ParticleMethod(table, context, "svgd", Scheme::explicit_law, usual_count(table, context),
                       most_svgd_particles),
        kernel_(read_kernel(table)) {
    if (kernel_ == SvgdKernel::affine && count_ <= context.dynamics->dimension()) {
      throw table.error("particles",
                        "must be more than the dimensions, since fewer lie in a plane; "
                        "kernel = \"plain\" takes any number");
    }
  }

  void start() override {
    sampler_.emplace(*context_.dynamics, first_particles(), options_, kernel_);
  }

  Footprint footprint() const override {
    Footprint footprint = ParticleMethod::footprint();
    const auto dimension = static_cast<double>(context_.dynamics->dimension());
    footprint.memory_bytes = 8 * double(count_) * (18 * dimension + 40) * context_.ranks.size();
    footprint.divided = false;
    return footprint;
  }

 private:
  static SvgdKernel read_kernel(const Table& table) {
    if (table.resumed_format() == 1 && !table.has("kernel"))
      table.fill("kernel", {std::string("plain")});
    return static_cast<SvgdKernel>(table.choice("kernel", {"affine", "plain"}));
  }

  /// With four particles a dimension, a sample is at least half as wide as its law every way.
  static Index usual_count(const Table& table, const Context& context) {
    const bool affine = read_kernel(table) == SvgdKernel::affine;
    return std::max<Index>(500, affine ? 4 * context.dynamics->dimension() : 0);
  }

  SvgdKernel kernel_;
};

const Registration ula(MethodKind{.name = "ula",
                                  .keys = {"particles", "step", "seed", "save_every", "accuracy"},
                                  .make = make_adapter<UlaMethod>});
const Registration mala(MethodKind{.name = "mala",
                                   .keys = {"particles", "step", "seed", "save_every"},
                                   .make = make_adapter<MalaMethod>});
const Registration svgd(MethodKind{.name = "svgd",
                                   .keys = {"particles", "step", "seed", "save_every", "kernel"},
                                   .make = make_adapter<SvgdMethod>});

}  // namespace
}  // namespace gaussgap::particles_adapter
