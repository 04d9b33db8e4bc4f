#include <algorithm>
#include <cmath>

#include "adapters/methods/fokker_planck.hpp"
#include "adapters/methods/gaussian_flow.hpp"
#include "bounds/thesis_curves.hpp"
#include "comparison/continuum/distance.hpp"
#include "fokker_planck/analysis/curvature.hpp"

namespace gaussgap {
namespace {

/// /thesis: the thesis's three curves and what they are made of.
class ThesisMethod final : public Method {
 public:
  static bool applies(const Table& /*root*/, const Problem& problem, const FokkerPlanckMethod* flow,
                      const GaussianFlowMethod* gaussian) {
    return flow != nullptr && gaussian != nullptr && flow->keeps_tails() &&
           !problem.grid->grid.absorbs() && problem.dynamics->potential() != nullptr &&
           problem.dynamics->beta() == 1;
  }
  ThesisMethod(const Table& /*root*/, const Problem& problem, const Group& top,
               FokkerPlanckMethod* flow, GaussianFlowMethod* gaussian)
      : problem_(problem), flow_(*flow), gaussian_(*gaussian), output_(top.group("thesis")) {}

  void start() override {
    alpha_ = fokker_planck::least_curvature(*problem_.dynamics, flow_.grid(), problem_.ranks);
    output_.set("alpha", alpha_);
    output_.attribute("warning",
                      std::string("u1, u2 and u3 are not bounds: each can fall below W2"));
    if (flow_.log_target() != nullptr) return;
    // The Fisher information needs only the target's slope, so the box need not hold the target.
    const auto log_density = [&](const PointsIn& points, VectorOut values) {
      problem_.dynamics->potential()->value(points, values);
      values = -values;
    };
    own_log_target_ = sample_logarithms(log_density, flow_.grid(), problem_.ranks);
  }

  double next_stop(double now) const override {
    // Equal steps up to the next recorded time leave no sliver before it.
    const double room = problem_.schedule.records().next_after(now) - now;
    const double steps = std::ceil(room / (curves_.next_time() - now) - 0.05);
    return steps > 1 ? now + room / steps : never;
  }

  void observe(const Instant& instant) override {
    // Stops that are much closer than the curves need would only cost passes over the grid.
    const bool needed = instant.time - sampled_at_ > (curves_.next_time() - sampled_at_) / 2;
    if (!instant.recorded && !needed) return;
    sampled_at_ = instant.time;
    const Gaussian& gaussian = gaussian_.gaussian();
    const thesis::Ingredients now = ingredients(gaussian);
    if (instant.time == 0) {
      begin(gaussian, now);
    } else {
      curves_.advance(instant.time, now);
    }
    if (!instant.recorded) return;
    const auto [u1, u2, u3] = curves_.values();
    for (const auto& [name, value] : {std::pair{"u1", u1},
                                      {"u2", u2},
                                      {"u3", u3},
                                      {"c1", now.c1()},
                                      {"c2", now.c2()},
                                      {"velocity", now.velocity},
                                      {"velocity_gap", now.velocity_gap},
                                      {"gelbrich", now.gelbrich},
                                      {"fisher_to_target", now.fisher_to_target}}) {
      output_.append(name, value);
    }
  }

  void finish() override {
    const auto [u1, u2, u3] = curves_.values();
    output_.note(fmt::format(
        "The thesis's curves, which are not bounds: u1 {:.4g}, u2 {:.4g}, u3 {:.4g}", u1, u2, u3));
  }

  void persist(State& state) override {
    state.keep("curves", curves_);
    state.keep("sampled_at", sampled_at_);
  }

 private:
  thesis::Ingredients ingredients(const Gaussian& gaussian) {
    const fokker_planck::Divergences divergences =
        own_log_target_ ? fokker_planck::divergences(flow_.mass(), &*own_log_target_, &gaussian)
                        : flow_.divergences();
    // Mere rounding counts as zero, or the rates of coinciding laws would depend on the ranks.
    const auto above = [](double value, double rounding) { return value < rounding ? 0 : value; };
    const double width = std::sqrt(gaussian.covariance().trace());
    const fokker_planck::Divergence from_gaussian = divergences.to_gaussian.value();
    const double kl = above(from_gaussian.kl, 1e-12);
    return {
        .velocity = bures_speed(gaussian, gaussian_.velocity()),
        .velocity_gap = thesis::printed_velocity_gap(*problem_.dynamics, gaussian),
        .fisher_to_target = above(divergences.to_target.value().fisher, 1e-20 / (width * width)),
        .fisher_to_gaussian = kl > 0 ? from_gaussian.fisher : 0,
        .kl_to_gaussian = kl,
        .gelbrich = above(bures_distance(flow_.moments(), gaussian.moments()), 1e-11 * width),
        .alpha = alpha_};
  }

  void begin(const Gaussian& gaussian, const thesis::Ingredients& now) {
    const double width = std::sqrt(gaussian.principal().values[0]);
    // Either flow may be the first to move by its own width.
    const double exact_width =
        std::sqrt(flow_.moments().covariance.trace()) + flow_.grid().axes[0].spacing();
    const double exact_speed =
        std::isfinite(now.fisher_to_target) ? std::sqrt(now.fisher_to_target) : 1 / exact_width;
    const double pace = std::max({(now.velocity + now.velocity_gap) / width,
                                  exact_speed / exact_width, 1 / problem_.schedule.end()});
    curves_ = thesis::Curves(initial_distance(gaussian, now), now,
                             1e-9 * std::min(width, exact_width), 2e-3 / pace);
  }

  /// W2 between the starts; Gelbrich's bound on it where one rank should not hold the grid.
  double initial_distance(const Gaussian& gaussian, const thesis::Ingredients& now) const {
    if (const auto start = problem_.gaussian_exact_start()) {
      return bures_distance(start->moments(), gaussian.moments());
    }
    constexpr Index most_cells = Index{1} << 21;
    if (flow_.grid().size() > most_cells) return now.gelbrich;
    const std::vector<double> masses = flow_.mass().gather(0);
    double distance = 0;
    problem_.ranks.on_root([&] {
      distance = continuum::distance_to_gaussian(
                     continuum::Density::from_masses(flow_.grid(), masses), gaussian)
                     .value;
    });
    return problem_.ranks.max(distance);
  }

  const Problem& problem_;
  FokkerPlanckMethod& flow_;
  GaussianFlowMethod& gaussian_;
  Group output_;
  double alpha_ = 0;
  std::optional<Field> own_log_target_;
  thesis::Curves curves_;
  double sampled_at_ = 0;
};

const Registration thesis_registration(MethodKind{
    .name = "thesis",
    .stage = Stage::commentary,
    .maker = maker<ThesisMethod, FokkerPlanckMethod, GaussianFlowMethod>(),
    .switched = MethodKind::Switch::tableless});

}  // namespace
}  // namespace gaussgap
