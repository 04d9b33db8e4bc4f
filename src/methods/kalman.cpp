#include <algorithm>
#include <cmath>

#include "gaussian/triangular_factor.hpp"
#include "methods/bound_summary.hpp"
#include "methods/gaussian_flow.hpp"
#include "methods/kalman_observations.hpp"
#include "parallel/number_text.hpp"
#include "variational/affine_flow.hpp"
#include "variational/factored_flow.hpp"

namespace gaussgap {
namespace {

/// The filter's law. Its covariance may be singular, or may have lost widths that its factor keeps.
struct FilterEstimate {
  explicit FilterEstimate(const Gaussian& law) : moments(law.moments()) { factorise(); }
  explicit FilterEstimate(const FactoredGaussian& law)
      : moments(law.moments()), factor(law.factor) {}

  FactoredGaussian factored() const { return {moments.mean, factor}; }
  void factorise() {
    factor = cholesky(moments.covariance).value_or(Matrix());
    if (factor.size() == 0) factor = semidefinite_factor(moments.covariance);
  }

  /// The ratio of the least variance to the largest.
  double roundness() const {
    const Vector variances = symmetric_eigenvalues(moments.covariance);
    return variances[0] > 0 ? variances[0] / variances.maxCoeff() : 0;
  }
  /// Whether the covariance holds every variance to eight digits.
  bool is_round() const { return roundness() > 1e-8; }

  /// This law, widened if it must be to stand clear of rounding.
  Gaussian definite() const {
    constexpr double least_share = 1e-14;
    Matrix covariance = moments.covariance;
    if (roundness() < least_share) {
      covariance.diagonal().array() +=
          least_share * (covariance.trace() + 1e-4 * moments.mean.squaredNorm()) + 1e-40;
    }
    return {moments.mean, covariance};
  }

  void persist(State& state) {
    state.keep(moments.mean);
    state.keep(moments.covariance);
    if (state.format() == 1) return factorise();
    state.keep(factor);
  }

  Moments moments;
  Matrix factor;  ///< lower triangular
};

/// [kalman]: a Gaussian flow under cubature, begun afresh, with its bound, after each update.
class KalmanMethod final : public Method {
 public:
  KalmanMethod(const Table& table, Context& context)
      : context_(context),
        output_(context.output.group("kalman")),
        tolerance_(read_flow_tolerance(table)),
        updated_(*context.start),
        current_(updated_) {
    if (std::ranges::any_of(table.keys(), [](const auto& key) {
          return key != "tolerance" && key != "parameters";
        })) {
      observations_.emplace(table, context);
    }
  }

  Footprint footprint() const override {
    const auto dimension = static_cast<double>(context_.dynamics->dimension());
    const double moments = sizeof(double) * (dimension * (dimension + 1) + 2);
    const Index count = observations_ ? observations_->count() : 0;
    const double innovation = observations_ ? 8.0 * double(observations_->values_a_row()) : 0;
    return {100 * moments * context_.ranks.size(),
            moments * double(context_.schedule.records().count()) +
                (2.5 * moments + innovation) * double(count),
            fmt::format("{} observations", count)};
  }

  void start() override {
    hypotheses_.emplace(*context_.dynamics, updated_.moments.mean, context_.ranks);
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
    output_.append("upper", upper_);
  }

  void finish() override {
    const Dynamics& dynamics = *context_.dynamics;
    output_.attribute("upper", "constants", origin_of_constants(dynamics));
    output_.attribute("upper", "integrals", origin_of_integrals(enclosed_));
    output_.set("log_likelihood", log_likelihood_);
    const Index count = observations_ ? observations_->count() : 0;
    output_.note(fmt::format("Kalman filter: {} of {} observations used, log likelihood {:.6g}.",
                             next_, count, log_likelihood_));
    output_.note(
        std::isfinite(worst_upper_)
            ? fmt::format("At every observation and recorded time its prediction is "
                          "within {} of the exact one in W2 ({}).",
                          format_upper(worst_upper_), grounds_of_bound(dynamics, enclosed_))
            : fmt::format("The bound on its predictions is inf: {}.",
                          bound_lost_after_ >= 0
                              ? "the estimate's widths differ too much for the bound to be followed"
                              : why_unbounded(dynamics, *hypotheses_, {0, {}}, sampled_)));
    for (const std::string& remark :
         quadrature_remarks(false, sampled_ ? 0 : shortfall_, tolerance_)) {
      output_.note(remark);
    }
  }

  void persist(State& state) override {
    for (double* value : {&updated_time_, &upper_, &worst_upper_, &log_likelihood_, &shortfall_}) {
      state.keep(*value);
    }
    state.keep(next_);
    state.keep(sampled_);
    updated_.persist(state);
    current_.persist(state);
    bool predicting = bounded_.has_value();
    state.keep(predicting);
    if (state.restoring()) bounded_.reset();
    if (predicting && !bounded_) begin_bounded();
    if (predicting) bounded_->persist(state);
    if (state.format() > 1) {
      state.keep(bound_lost_after_);
      state.keep(enclosed_);
    } else {
      enclosed_ = AffineFlow::fits(*context_.dynamics);
    }
    // The factored flow is quickly repeated from the last update.
    if (state.restoring()) factored_.reset();
  }

  std::optional<Law> law() const override { return Law{{1.0}, {current_.definite()}}; }

 private:
  double next_time() const {
    return observations_ && next_ < observations_->count() ? observations_->time(next_) : never;
  }

  double prediction_end() const { return std::min(next_time(), context_.schedule.end()); }

  void begin_bounded() {
    const LambertOptions options{.tolerance = tolerance_,
                                 .cubature = true,
                                 .clock_offset = updated_time_,
                                 .longest_driven_step = context_.schedule.end() / 100};
    FilterEstimate widened = updated_;
    if (!updated_.is_round()) {
      // Enough that no correlation on the way is within rounding of 1.
      constexpr double share_of_variance = 1e-10;
      const FactoredGaussian last = FactoredFlow(*context_.dynamics, updated_.factored(),
                                                 updated_time_, prediction_end(), tolerance_)
                                        .advance_to(prediction_end());
      widened.moments.covariance.diagonal() +=
          share_of_variance * last.factor.rowwise().squaredNorm();
    }
    const Gaussian start = widened.definite();
    bounded_.emplace(
        LambertFlow(*context_.dynamics, start, prediction_end() - updated_time_, options,
                    context_.ranks),
        *hypotheses_,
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
      factored_.emplace(*context_.dynamics, updated_.factored(), updated_time_, prediction_end(),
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
    time = std::min(time, context_.schedule.end());
    if (time <= updated_time_ || same_time(time, updated_time_)) return;
    if (AffineFlow::fits(*context_.dynamics)) {
      current_ = predict_factored(time);  // exact, so the bound stays 0
    } else {
      predict_nonlinear(time);
    }
    worst_upper_ = std::max(worst_upper_, upper_);
  }

  void update() {
    const KalmanUpdate result = observations_->update(current_.factored(), next_);
    updated_ = FilterEstimate(result.posterior);
    const std::string clock = "update_time";
    output_.append(clock, next_time(), clock);
    output_.append("predicted_mean", current_.moments.mean, clock);
    output_.append("predicted_covariance", current_.moments.covariance, clock);
    output_.append("predicted_upper", upper_, clock);
    output_.append("updated_mean", updated_.moments.mean, clock);
    output_.append("updated_covariance", updated_.moments.covariance, clock);
    output_.append("innovation", as_span(result.innovation), {result.innovation.size()},
                   {clock, "observation"});
    log_likelihood_ += result.log_likelihood;
    current_ = updated_;
    updated_time_ = next_time();
    upper_ = 0;
    bounded_.reset();
    factored_.reset();
    ++next_;
  }

  Context& context_;
  Group output_;
  double tolerance_;
  std::optional<KalmanObservations> observations_;
  std::optional<Hypotheses> hypotheses_;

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
};

const Registration kalman_registration(MethodKind{
    .name = "kalman",
    .keys = {"observation", "noise", "data", "time", "columns", "angles", "parameters",
             "tolerance"},
    .make = make_adapter<KalmanMethod>});

}  // namespace
}  // namespace gaussgap
