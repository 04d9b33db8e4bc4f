// [bures_jko], [forward_backward], [mixture_flow], [gradient_descent] and [proximal_point].
#include <cmath>

#include "methods/gaussian_flow.hpp"
#include "methods/stepping.hpp"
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
    return {60 * moment_bytes(context_) * context_.ranks.size(),
            moment_bytes(context_) * static_cast<double>(context_.schedule.records().count()),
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
                    "settles wider "
                    "than the optimal Gaussian's.",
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
        spread_(table.real("spread", 0.5, Reals::positive)) {
    context.potential_for(table);
    if (!table.has("tolerance")) table.fill("tolerance", {1e-5});
    tolerance_ = read_flow_tolerance(table);
    if (spread_ >= 1)
      throw table.error("spread", "is a fraction of the variance, so must be below 1");
  }

  Footprint footprint() const override {
    const double state = moment_bytes(context_) * static_cast<double>(count_ + 1);
    return {100 * state * context_.ranks.size(),
            state * static_cast<double>(context_.schedule.records().count()),
            fmt::format("{} components", count_)};
  }

  void start() override {
    Matrix normals(count_ / 2, context_.start->dimension());
    if (count_ > 1) RandomStream(seed_, RandomStream::Use::start).normals(0, 0, normals);
    const Matrix curvature = ExpectationSolver(*context_.dynamics, context_.ranks)(
                                 *context_.start, 0, {.residual = false})
                                 .slope;
    components_ = split_gaussian(*context_.start, curvature, count_, normals, spread_);
    flow_.emplace(*context_.dynamics, components_, context_.schedule.end(), tolerance_,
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
  }

  void finish() override {
    if (count_ == 1 || context_.dynamics->dimension() <= most_adaptive_mixture_dimensions) return;
    output_.note(
        "The mixture's components push each other by sampled integrals, whose error `tolerance` "
        "does not control.");
  }

  void persist(State& state) override {
    flow_->persist(state);
    for (Gaussian& component : components_) component.persist(state);
  }

  std::optional<Law> law() const override {
    return Law{std::vector<double>(count_, 1 / static_cast<double>(count_)), components_};
  }

 private:
  Context& context_;
  Group output_;
  Index count_;
  std::uint64_t seed_;
  double spread_;
  double tolerance_ = 0;
  std::vector<Gaussian> components_;
  std::optional<MixtureFlow> flow_;
};

template <class Adapter>
MethodKind stepped_kind(const char* name) {
  return {.name = name, .keys = {"step"}, .make = make_adapter<Adapter>};
}

const Registration bures_jko(stepped_kind<BuresJkoMethod>("bures_jko"));
const Registration forward_backward(stepped_kind<ForwardBackwardMethod>("forward_backward"));
const Registration gradient_descent(stepped_kind<EuclideanMethod<false>>("gradient_descent"));
const Registration proximal_point(stepped_kind<EuclideanMethod<true>>("proximal_point"));
const Registration mixture_flow(MethodKind{.name = "mixture_flow",
                                           .keys = {"components", "seed", "spread", "tolerance"},
                                           .make = make_adapter<MixtureFlowMethod>});

}  // namespace
}  // namespace gaussgap::schemes_adapter
