#include "variational/mixture_flow.hpp"

#include <deque>

#include "adapters/methods/gaussian_flow.hpp"
#include "base/number_text.hpp"
#include "experiment/stepping.hpp"
#include "particles/random_stream.hpp"

namespace gaussgap {
namespace {

class MixtureFlowMethod final : public Method {
 public:
  MixtureFlowMethod(const Table& table, const Problem& problem, const Group& top)
      : problem_(problem),
        output_(top.group("mixture_flow")),
        count_(table.integer("components")),
        seed_(table.integer("seed")),
        spread_(table.real("spread")),
        // Work of format 1 has no errors for the times that it has passed.
        records_errors_(problem.dynamics->dimension() > most_adaptive_directions &&
                        table.resumed_format() > 1) {
    problem.potential_for(table);
    if (table.has("samples")) options_.sample.points = table.integer("samples");
    options_.tolerance = table.real("tolerance");
  }

  Footprint footprint() const override {
    const double state = moment_bytes(problem_) * static_cast<double>(count_ + 1);
    const double points =
        8.0 * double(options_.sample.points) * double(problem_.dynamics->dimension());
    return {
        .memory_bytes = (100 * (1 + replica_count) * state + 12 * points) * problem_.ranks.size(),
        .output_bytes = (state + 16) * static_cast<double>(problem_.schedule.records().count()),
        .description = fmt::format("{} components", count_),
        .memory_key = "mixture_flow.components"};
  }

  void start() override {
    Matrix normals(count_ / 2, problem_.start->dimension());
    if (count_ > 1) RandomStream(seed_, RandomStream::Use::start).normals(0, 0, normals);
    const Expectations field = ExpectationSolver(*problem_.dynamics, problem_.ranks)(
        *problem_.start, 0, {.residual = false});
    target_is_sampled_ = field.statistical;
    components_ = first_components_ =
        split_gaussian(*problem_.start, field.slope, count_, normals, spread_);
    flow_.emplace(*problem_.dynamics, components_, problem_.schedule.end(), options_,
                  problem_.ranks);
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
    state.keep("flow", *flow_);
    for (Index k = 0; k < count_; ++k) state.keep(fmt::format("component{}", k), components_[k]);
    bool replicated = !replicas_.empty();
    state.hint("replicated", replicated);
    if (replicated) make_replicas();
    for (std::size_t k = 0; k < replicas_.size(); ++k)
      state.keep(fmt::format("replica{}", k), replicas_[k]);
    state.hint("error", error_);
    state.hint("component_error", component_error_);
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
      replicas_.emplace_back(*problem_.dynamics, first_components_, problem_.schedule.end(), other,
                             problem_.ranks);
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

  const Problem& problem_;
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

const Registration mixture_flow_registration(MethodKind{
    .name = "mixture_flow",
    .description = "The variational flow of a mixture of Gaussians",
    .keys =
        {Key::integer("components", 1, 200, "How many, with equal and fixed weights").by_default(4),
         seed_key("Of the components' starting means"),
         Key::real("spread", {0, 1},
                   "The fraction of the start's variance that lies between the components")
             .by_default(0.5),
         flow_tolerance_key().by_default(1e-5),
         Key::integer("samples", 1, 1 << 20,
                      "The least number of points a component, where its pushes are sampled")
             .by_rule("2048; 1024 above 16 dimensions")},
    .maker = maker<MixtureFlowMethod>()});

}  // namespace
}  // namespace gaussgap
