// [bures_jko], [forward_backward], [mixture_flow], [gradient_descent] and [proximal_point].
#include <cmath>
#include <deque>

#include "methods/gaussian_flow.hpp"
#include "methods/stepping.hpp"
#include "parallel/number_text.hpp"
#include "particles/descent.hpp"
#include "particles/random_stream.hpp"
#include "variational/gaussian_schemes.hpp"
#include "variational/mixture_flow.hpp"

namespace gaussgap::schemes_adapter {
namespace {

double moment_bytes(const Context& context) {
  const auto dimension = static_cast<double>(context.dynamics->dimension());
  return 8 * dimension * (dimension + 1);
}

/// A method that takes steps of a fixed size, on a target with a potential.
class SteppedMethod : public Method {
 public:
  SteppedMethod(const Table& table, Context& context, const char* name, Scheme scheme)
      : context_(context), output_(context.output.group(name)), name_(name) {
    context.potential_for(table);
    step_ = read_step(table, context, scheme, *context.start);
  }

  Footprint footprint() const override {
    return {
        60 * moment_bytes(context_) * context_.ranks.size(),
        (moment_bytes(context_) + 16) * static_cast<double>(context_.schedule.records().count()),
        fmt::format("{} steps", steps_until(context_.schedule.end(), step_))};
  }

  void advance(double time) override {
    for (const Index due = steps_until(time, step_); steps_ < due; ++steps_) {
      try {
        take_step();
      } catch (const ComputeError& error) {
        throw ComputeError("[{}]: at t = {:g} {}", name_, static_cast<double>(steps_) * step_,
                           error.what());
      }
    }
  }

  void persist(State& state) override { state.keep(steps_); }

 protected:
  virtual void take_step() = 0;

  Context& context_;
  Group output_;
  double step_ = 0;

 private:
  const char* name_;
  Index steps_ = 0;
};

class GaussianMethod : public SteppedMethod {
 public:
  GaussianMethod(const Table& table, Context& context, const char* name, Scheme scheme)
      : SteppedMethod(table, context, name, scheme), gaussian_(*context.start) {}

  void start() override { schemes_.emplace(*context_.dynamics, step_, context_.ranks); }

  void observe(const Instant& instant) override {
    if (!instant.recorded) return;
    output_.append("mean", gaussian_.mean());
    output_.append("covariance", gaussian_.covariance());
    if (const auto* flow = context_.find<GaussianFlowMethod>()) {
      output_.append("w2_to_gaussian_flow",
                     bures_distance(gaussian_.moments(), flow->gaussian().moments()));
    }
  }

  void persist(State& state) override {
    SteppedMethod::persist(state);
    gaussian_.persist(state);
  }

  std::optional<Law> law() const override { return Law{{1}, {gaussian_}}; }

 protected:
  Gaussian gaussian_;
  std::optional<GaussianSchemes> schemes_;
};

class BuresJkoMethod final : public GaussianMethod {
 public:
  BuresJkoMethod(const Table& table, Context& context)
      : GaussianMethod(table, context, "bures_jko", Scheme::implicit_law) {}

 private:
  void take_step() override { gaussian_ = schemes_->bures_jko(gaussian_); }
};

class ForwardBackwardMethod final : public GaussianMethod {
 public:
  ForwardBackwardMethod(const Table& table, Context& context)
      : GaussianMethod(table, context, "forward_backward", Scheme::explicit_law) {}

  void finish() override {
    if (step_ * curvature_ <= 1 + 1e-9) return;
    output_.note(
        fmt::format("The forward-backward step is above 1 / curvature = {:.3g}, so its covariance "
                    "settles wider than the optimal Gaussian's.",
                    1 / curvature_));
  }

  void persist(State& state) override {
    GaussianMethod::persist(state);
    state.keep(curvature_);
  }

 private:
  void take_step() override {
    const GaussianSchemes::ForwardBackward next = schemes_->forward_backward(gaussian_);
    gaussian_ = next.law;
    curvature_ = next.curvature;
  }

  double curvature_ = 0;
};

template <bool implicit>
class EuclideanMethod final : public SteppedMethod {
 public:
  EuclideanMethod(const Table& table, Context& context)
      : SteppedMethod(table, context, implicit ? "proximal_point" : "gradient_descent",
                      implicit ? Scheme::implicit_point : Scheme::explicit_point),
        point_(context.start->mean()) {}

  Footprint footprint() const override {
    Footprint footprint = SteppedMethod::footprint();
    const double row = 16 * static_cast<double>(point_.size() + 1);
    footprint.memory_bytes = 10 * moment_bytes(context_) * context_.ranks.size();  // Hessians
    footprint.output_bytes = row * static_cast<double>(context_.schedule.records().count());
    return footprint;
  }

  void start() override {
    const double spread = std::sqrt(context_.start->principal().values.maxCoeff());
    descent_.emplace(*context_.dynamics, point_, spread, context_.schedule.end());
  }

  void observe(const Instant& instant) override {
    if (!instant.recorded) return;
    const Vector flow = descent_->flow_at(instant.time);
    output_.append("mean", point_);
    output_.append("potential", descent_->potential(point_));
    output_.append("gradient_flow", flow);
    output_.append("distance_to_flow", (point_ - flow).norm());
  }

  void persist(State& state) override {
    SteppedMethod::persist(state);
    state.keep(point_);
    descent_->persist(state);
  }

 private:
  void take_step() override {
    point_ =
        implicit ? descent_->proximal_step(point_, step_) : descent_->gradient_step(point_, step_);
  }

  Vector point_;
  std::optional<EuclideanDescent> descent_;
};

class MixtureFlowMethod final : public Method {
 public:
  MixtureFlowMethod(const Table& table, Context& context)
      : context_(context),
        output_(context.output.group("mixture_flow")),
        count_(table.integer("components", 4, 1, 200)),
        seed_(table.integer("seed", 0, 0, Index{1} << 53)),
        spread_(table.real("spread", 0.5, Reals::positive)),
        // Work of format 1 has no errors for the times that it has passed.
        records_errors_(context.dynamics->dimension() > most_adaptive_directions &&
                        table.resumed_format() > 1) {
    context.potential_for(table);
    if (table.has("samples")) options_.sample.points = table.integer("samples", 1, 1 << 20);
    if (!table.has("tolerance")) table.fill("tolerance", {1e-5});
    options_.tolerance = read_flow_tolerance(table);
    if (spread_ >= 1)
      throw table.error("spread", "is a fraction of the variance, so must be below 1");
  }

  Footprint footprint() const override {
    const double state = moment_bytes(context_) * static_cast<double>(count_ + 1);
    const double points =
        8.0 * double(options_.sample.points) * double(context_.dynamics->dimension());
    return {
        .memory_bytes = (100 * (1 + replica_count) * state + 12 * points) * context_.ranks.size(),
        .output_bytes = (state + 16) * static_cast<double>(context_.schedule.records().count()),
        .description = fmt::format("{} components", count_),
        .memory_key = "mixture_flow.components"};
  }

  void start() override {
    Matrix normals(count_ / 2, context_.start->dimension());
    if (count_ > 1) RandomStream(seed_, RandomStream::Use::start).normals(0, 0, normals);
    const Expectations field = ExpectationSolver(*context_.dynamics, context_.ranks)(
        *context_.start, 0, {.residual = false});
    target_is_sampled_ = field.statistical;
    components_ = first_components_ =
        split_gaussian(*context_.start, field.slope, count_, normals, spread_);
    flow_.emplace(*context_.dynamics, components_, context_.schedule.end(), options_,
                  context_.ranks);
  }

  void advance(double time) override { components_ = flow_->advance_to(time); }

  void observe(const Instant& instant) override {
    if (!instant.recorded) return;
    const Moments moments = mixture_moments(components_);
    output_.append("mean", moments.mean);
    output_.append("covariance", moments.covariance);
    std::vector<double> means;
    std::vector<double> covariances;
    for (const Gaussian& component : components_) {
      std::ranges::copy(as_span(component.mean()), std::back_inserter(means));
      std::ranges::copy(as_span(component.covariance()), std::back_inserter(covariances));
    }
    const Index dimension = moments.mean.size();
    output_.append("component_means", means, {count_, dimension},
                   {time_axis, "component", coordinate_axis});
    output_.append("component_covariances", covariances, {count_, dimension, dimension},
                   {time_axis, "component", coordinate_axis, second_coordinate_axis});
    if (records_errors_) record_errors(instant.time, moments);
  }

  void finish() override {
    if (!flow_->sampled() && !target_is_sampled_) return;
    const std::string errors = fmt::format(
        " At the end its moments are within {} in W2, and each component within {} (statistical).",
        format_upper(error_, 2), format_upper(component_error_, 2));
    output_.note("The mixture's flow rests on sampled integrals." +
                 (records_errors_ ? errors : ""));
  }

  void persist(State& state) override {
    flow_->persist(state);
    for (Gaussian& component : components_) component.persist(state);
    if (state.format() == 1) return;
    bool replicated = !replicas_.empty();
    state.keep(replicated);
    if (replicated) make_replicas();
    for (MixtureFlow& replica : replicas_) replica.persist(state);
    state.keep(error_);
    state.keep(component_error_);
  }

  std::optional<Law> law() const override {
    return Law{std::vector<double>(count_, 1 / static_cast<double>(count_)), components_};
  }

 private:
  /// Even where one number makes the whole error, it is beyond this multiple of the largest
  /// difference from so many replicas in under 1 % of runs.
  static constexpr Index replica_count = 3;
  static constexpr double error_margin = 2;

  void make_replicas() {
    for (Index k = std::ssize(replicas_); k < replica_count; ++k) {
      MixtureOptions other = options_;
      other.tolerance =
          std::min(10 * options_.tolerance, 1e-2);  // still far below sampling's error
      other.sample.replica = k + 1;
      // Twice the default or more, so that one replica sees the target by other points too.
      if (k == 0) other.target_samples = 1 << 15;
      replicas_.emplace_back(*context_.dynamics, first_components_, context_.schedule.end(), other,
                             context_.ranks);
    }
  }

  void record_errors(double time, const Moments& moments) {
    if (flow_->sampled() || target_is_sampled_) make_replicas();
    double whole = 0;
    double parts = 0;
    for (MixtureFlow& replica : replicas_) {
      const std::vector<Gaussian> others = replica.advance_to(time);
      whole = std::max(whole, bures_distance(moments, mixture_moments(others)));
      for (Index k = 0; k < count_; ++k) {
        parts = std::max(parts, bures_distance(components_[k].moments(), others[k].moments()));
      }
    }
    const double allowed = options_.tolerance * std::sqrt(moments.covariance.trace());
    output_.append("error", error_ = allowed + error_margin * whole);
    output_.append("component_error", component_error_ = allowed + error_margin * parts);
  }

  Context& context_;
  Group output_;
  Index count_;
  std::uint64_t seed_;
  double spread_;
  bool records_errors_;
  MixtureOptions options_;
  bool target_is_sampled_ = false;
  std::vector<Gaussian> first_components_;
  std::vector<Gaussian> components_;
  std::optional<MixtureFlow> flow_;
  /// The same flow by other points, once anything is sampled.
  std::deque<MixtureFlow> replicas_;
  double error_ = 0;
  double component_error_ = 0;
};

template <class Adapter>
MethodKind stepped_kind(const char* name) {
  return {.name = name, .keys = {"step"}, .make = make_adapter<Adapter>};
}

const Registration bures_jko(stepped_kind<BuresJkoMethod>("bures_jko"));
const Registration forward_backward(stepped_kind<ForwardBackwardMethod>("forward_backward"));
const Registration gradient_descent(stepped_kind<EuclideanMethod<false>>("gradient_descent"));
const Registration proximal_point(stepped_kind<EuclideanMethod<true>>("proximal_point"));
const Registration mixture_flow(MethodKind{
    .name = "mixture_flow",
    .keys = {"components", "seed", "spread", "tolerance", "samples"},
    .make = make_adapter<MixtureFlowMethod>});

}  // namespace
}  // namespace gaussgap::schemes_adapter
