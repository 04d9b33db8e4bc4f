#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "adapters/methods/bound_summary.hpp"
#include "adapters/methods/gaussian_flow.hpp"
#include "adapters/methods/kalman_estimate.hpp"
#include "adapters/methods/kalman_observations.hpp"
#include "base/number_text.hpp"
#include "bounds/short_step_bound.hpp"
#include "experiment/formula_keys.hpp"
#include "variational/affine_flow.hpp"
#include "variational/cubature_flow.hpp"
#include "variational/factored_flow.hpp"

namespace gaussgap {
namespace {

const std::string update_clock = "update_time";

/// [kalman]: a Gaussian flow under cubature, begun afresh, with its bound, after each update.
class KalmanMethod final : public Method {
 public:
  KalmanMethod(const Table& table, const Problem& problem, const Group& top)
      : problem_(problem),
        output_(top.group("kalman")),
        tolerance_(table.real("tolerance")),
        updated_(*problem.start),
        current_(updated_) {
    if (std::ranges::any_of(table.keys(), [](const auto& key) {
          return key != "tolerance" && key != "parameters";
        })) {
      observations_.emplace(table, problem);
    }
  }

  Footprint footprint() const override {
    const double moments = moment_bytes(problem_) + 2 * sizeof(double);
    const Index count = observations_ ? observations_->count() : 0;
    const double innovation = observations_ ? 8.0 * double(observations_->values_a_row()) : 0;
    return {250 * moments * problem_.ranks.size(),
            moments * double(problem_.schedule.records().count()) +
                (2.5 * moments + innovation) * double(count),
            fmt::format("{} observations", count)};
  }

  void start() override {
    const Dynamics& dynamics = *problem_.dynamics;
    affine_ = AffineFlow::fits(dynamics);
    if (!affine_ && CubatureFlow::fits(dynamics)) choose_explicit_steps(dynamics);
    advance(0);
  }

  void advance(double time) override {
    while (next_time() <= time || (next_time() < never && same_time(next_time(), time))) {
      predict(next_time());
      update();
    }
    predict(time);
  }

  void observe(const Instant& instant) override {
    if (!instant.recorded) return;
    output_.append("mean", current_.moments.mean);
    output_.append("covariance", current_.moments.covariance);
    if (problem_.bounds_enabled) output_.append("upper", upper_);
  }

  void finish() override {
    output_.set("log_likelihood", log_likelihood_);
    const Index count = observations_ ? observations_->count() : 0;
    output_.note(fmt::format("Kalman filter: {} of {} observations used, log likelihood {:.6g}.",
                             next_, count, log_likelihood_));
    if (!problem_.bounds_enabled) return;
    const Dynamics& dynamics = *problem_.dynamics;
    enclosed_ = enclosed_ || affine_;
    write_grounds(output_, "upper", dynamics.constants().declared, enclosed_);
    output_.note(
        std::isfinite(worst_upper_)
            ? fmt::format("At every observation and recorded time its prediction is "
                          "within {} of the exact one in W2 ({}).",
                          format_upper(worst_upper_),
                          grounds_of_bound(dynamics.constants().declared, enclosed_))
            : fmt::format("The bound on its predictions is inf: {}.",
                          bound_lost_after_ >= 0
                              ? "the estimate's widths differ too much for the bound to be followed"
                              : why_unbounded(dynamics, hypotheses(), {0, {}}, sampled_)));
    for (const std::string& remark :
         quadrature_remarks(false, sampled_ ? 0 : shortfall_, tolerance_)) {
      output_.note(remark);
    }
  }

  void persist(State& state) override {
    state.keep("updated_time", updated_time_);
    state.keep("upper", upper_);
    state.keep("worst_upper", worst_upper_);
    state.keep("log_likelihood", log_likelihood_);
    state.keep("shortfall", shortfall_);
    state.keep("next", next_);
    state.keep("sampled", sampled_);
    state.keep("enclosed", enclosed_);
    state.keep("updated", updated_);
    state.keep("current", current_);
    state.hint("bound_lost_after", bound_lost_after_);
    bool predicting = bounded_.has_value();
    state.keep("predicting", predicting);
    if (state.restoring()) {
      bounded_.reset();
      factored_.reset();  // It is quickly repeated from the last update.
    }
    if (predicting && !bounded_) begin_bounded();
    if (predicting) state.keep("prediction", *bounded_);
  }

  std::optional<Law> law() const override { return Law{{1.0}, {current_.definite()}}; }

 private:
  double next_time() const {
    return observations_ && next_ < observations_->count() ? observations_->time(next_) : never;
  }

  double prediction_end() const { return std::min(next_time(), problem_.schedule.end()); }

  double longest_driven_step() const { return problem_.schedule.end() / 100; }

  const Hypotheses& hypotheses() {
    if (hypotheses_) return *hypotheses_;
    if (!problem_.bounds_enabled) return hypotheses_.emplace(*problem_.dynamics);
    return hypotheses_.emplace(*problem_.dynamics, problem_.start->mean(), problem_.ranks);
  }

  void choose_explicit_steps(const Dynamics& dynamics) {
    // So few predictions can afford all the bounds.
    constexpr Index most_fully_bounded = 16;
    if (problem_.bounds_enabled && hypotheses().any()) {
      if (!observations_ || observations_->count() <= most_fully_bounded) return;
      short_bound_ = ShortStepBound::of(dynamics, hypotheses());
      if (!short_bound_) return;
    }
    explicit_.emplace(dynamics, tolerance_, longest_driven_step(), problem_.ranks);
    if (short_bound_) {
      explicit_->observe_steps(std::bind_front(&ShortStepBound::extend, &*short_bound_));
    }
  }

  /// The quick way. Returns whether it has held since the last update.
  bool predict_explicitly(double time) {
    if (!explicit_ || bounded_ || bound_lost_after_ == next_) return false;
    if (std::exchange(explicit_since_, next_) != next_) {
      explicit_->begin(updated_.moments, updated_time_, prediction_end());
      if (short_bound_) short_bound_->begin(updated_.moments, updated_time_);
    }
    if (!explicit_->advance_to(time, current_.moments, current_.factor)) return false;
    upper_ = short_bound_ ? short_bound_->at(std::min(time, prediction_end()), current_.moments)
                          : INFINITY;
    return !short_bound_ || std::isfinite(upper_);
  }

  void begin_bounded() {
    const LambertOptions options{.tolerance = tolerance_,
                                 .cubature = true,
                                 .clock_offset = updated_time_,
                                 .longest_driven_step = longest_driven_step()};
    FilterEstimate widened = updated_;
    if (!updated_.is_round()) {
      // Enough that no correlation on the way is within rounding of 1.
      constexpr double share_of_variance = 1e-10;
      const FactoredGaussian last = FactoredFlow(*problem_.dynamics, updated_.factored(),
                                                 updated_time_, prediction_end(), tolerance_)
                                        .advance_to(prediction_end());
      widened.moments.covariance.diagonal() +=
          share_of_variance * last.factor.rowwise().squaredNorm();
    }
    const Gaussian start = widened.definite();
    bounded_.emplace(
        LambertFlow(*problem_.dynamics, start, prediction_end() - updated_time_, options,
                    problem_.ranks),
        hypotheses(),
        ExactStart{bures_distance(start.moments(), updated_.moments), updated_.moments});
  }

  /// The flow of the covariance itself, which has the bound. It sets upper_.
  FilterEstimate predict_bounded(double time) {
    if (!bounded_) begin_bounded();
    bounded_->reach(time - updated_time_);
    const Gaussian law = bounded_->flow().at(time - updated_time_);
    upper_ = bounded_->bounds(time - updated_time_, law).upper;
    sampled_ = sampled_ || bounded_->sampled();
    enclosed_ = enclosed_ && bounded_->enclosed();
    shortfall_ = std::max(shortfall_, bounded_->shortfall());
    return FilterEstimate(law);
  }

  FilterEstimate predict_factored(double time) {
    if (!factored_) {
      factored_.emplace(*problem_.dynamics, updated_.factored(), updated_time_, prediction_end(),
                        tolerance_);
    }
    return FilterEstimate(factored_->advance_to(time));
  }

  /// Where the covariance is too thin to be trusted, its flow serves only to bound the factor's.
  void predict_nonlinear(double time) {
    std::optional<FilterEstimate> bounded;
    try {
      if (bound_lost_after_ != next_) bounded = predict_bounded(time);
    } catch (const ComputeError&) {
      if (updated_.is_round()) throw;
      bound_lost_after_ = next_;
      bounded_.reset();
    }
    if (bounded && updated_.is_round() && bounded->is_round()) {
      current_ = *bounded;
      return;
    }
    current_ = predict_factored(time);
    upper_ = bounded ? upper_ + bures_distance(current_.moments, bounded->moments) : INFINITY;
  }

  void predict(double time) {
    time = std::min(time, problem_.schedule.end());
    if (time <= updated_time_ || same_time(time, updated_time_)) return;
    if (affine_) {
      current_ = predict_factored(time);  // exact, so the bound stays 0
    } else if (!predict_explicitly(time)) {
      predict_nonlinear(time);
    }
    worst_upper_ = std::max(worst_upper_, upper_);
  }

  void update() {
    conditioned_.mean = current_.moments.mean;
    conditioned_.factor = current_.factor;
    log_likelihood_ += observations_->update(conditioned_, next_);
    updated_.assign(conditioned_);
    updated_time_ = next_time();
    output_.append(update_clock, updated_time_, update_clock);
    output_.append("predicted_mean", current_.moments.mean, update_clock);
    output_.append("predicted_covariance", current_.moments.covariance, update_clock);
    if (problem_.bounds_enabled) output_.append("predicted_upper", upper_, update_clock);
    output_.append("updated_mean", updated_.moments.mean, update_clock);
    output_.append("updated_covariance", updated_.moments.covariance, update_clock);
    output_.append("innovation", observations_->innovation(), update_clock, "observation");
    current_ = updated_;
    upper_ = 0;
    bounded_.reset();
    factored_.reset();
    ++next_;
  }

  const Problem& problem_;
  Group output_;
  double tolerance_;
  std::optional<KalmanObservations> observations_;
  std::optional<Hypotheses> hypotheses_;  ///< found when first needed
  bool affine_ = false;
  std::optional<CubatureFlow> explicit_;
  std::optional<ShortStepBound> short_bound_;  ///< follows the explicit steps, if there is a bound
  Index explicit_since_ = -1;                  ///< how many updates came before it last began

  Index next_ = 0;  ///< the first observation not yet used
  double updated_time_ = 0;
  FilterEstimate updated_;
  // Both start from the last update, once time has passed.
  std::optional<BoundedFlow> bounded_;
  std::optional<FactoredFlow> factored_;
  Index bound_lost_after_ = -1;  ///< how many updates came before bounded_ last failed
  FilterEstimate current_;
  double upper_ = 0;
  double worst_upper_ = 0;
  double log_likelihood_ = 0;
  bool sampled_ = false;
  bool enclosed_ = true;
  double shortfall_ = 0;

  FactoredGaussian conditioned_;  ///< a workspace
};

const Registration kalman_registration(MethodKind{
    .name = "kalman",
    .description = "A filter with a bound on each prediction",
    .keys = {Key{"observation", "formulas",
                 "One for each observed value, in `x0`, `x1`, ..., `t` and the parameters"},
             Key{"noise", "covariance", "Of one observation; it may be 0 or singular"},
             Key{"data", "file", "CSV whose rows hold a time and the observed values"},
             Key{"time", "text",
                 "The column of times. It is needed if none is called `time` and a later one is "
                 "called `t`"}
                 .by_rule("`time` in any letter case, or else the first"),
             Key{"columns", "texts", "The observed values' columns, one for each formula"}.by_rule(
                 "all the others, in order"),
             Key::integer("angles", 0, 1e6, "The observed values that wrap at 2 pi, counted from 0")
                 .with_type("integers"),
             parameters_key(), flow_tolerance_key()},
    .maker = maker<KalmanMethod>()});

}  // namespace
}  // namespace gaussgap
