#include <algorithm>
#include <cmath>
#include <numeric>

#include "input/csv.hpp"
#include "methods/bound_summary.hpp"
#include "methods/gaussian_flow.hpp"
#include "methods/targets/formula_keys.hpp"
#include "target/formula_drift.hpp"
#include "variational/kalman_update.hpp"
#include "variational/vector_field.hpp"

namespace gaussgap {
namespace {

/// The observation model of [kalman], with its data.
class KalmanObservations {
 public:
  KalmanObservations(const Table& table, const Context& context)
      : formulas_(read_formulas(table, context)),
        noise_(table.covariance("noise", formulas_.outputs())) {
    if (!table.has("data")) return;
    Matrix rows;
    try {
      rows = read_csv_matrix(table.file("data"));
    } catch (const EmptyCsv&) {
      return;  // The filter then only predicts.
    }
    if (rows.cols() != 1 + formulas_.outputs()) {
      throw table.error("data",
                        fmt::format("has {} columns, but needs the time and one for each of "
                                    "the {} formulas of `observation`",
                                    rows.cols(), formulas_.outputs()));
    }
    if (Index row = 0; rows.col(0).minCoeff(&row) < 0) {
      throw table.error("data", fmt::format("has the time {:g} in row {}, before the start at 0",
                                            rows(row, 0), row + 1));
    }
    std::vector<Index> order(rows.rows());
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(),
                     [&](Index first, Index second) { return rows(first, 0) < rows(second, 0); });
    rows_.resize(rows.rows(), rows.cols());
    for (Index i = 0; i < count(); ++i) rows_.row(i) = rows.row(order[i]);
  }

  Index count() const { return rows_.rows(); }
  double time(Index row) const { return rows_(row, 0); }

  KalmanUpdate update(const Gaussian& prior, Index row) const {
    const auto observation = [&](const PointsIn& points, const MatrixOut& values) {
      Matrix timed(points.rows(), points.cols() + 1);
      timed.leftCols(points.cols()) = points;
      timed.col(points.cols()).setConstant(time(row));
      formulas_.evaluate(timed, values);
    };
    try {
      return kalman_update(prior, observation, noise_,
                           rows_.row(row).tail(noise_.rows()).transpose());
    } catch (const ComputeError& error) {
      throw ComputeError("the filter's update fails at t = {:g}: {}", time(row), error.what());
    }
  }

 private:
  static Formula read_formulas(const Table& table, const Context& context) {
    Symbols symbols{drift_symbols(context.dynamics->dimension())};
    symbols.parameters = read_parameters(table);
    symbols.parameters.merge(read_parameters(context.root.table("target")));
    const auto count = static_cast<Index>(table.texts("observation").size());
    if (count == 0) throw table.error("observation", "must hold at least one formula");
    return read_formula(table, "observation", symbols, count);
  }

  Formula formulas_;
  Matrix noise_;
  Matrix rows_;  ///< in order of time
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
    if (table.has("data") || table.has("observation") || table.has("noise")) {
      observations_.emplace(table, context);
    }
  }

  Footprint footprint() const override {
    const auto dimension = static_cast<double>(current_.dimension());
    const double moments = sizeof(double) * (dimension * (dimension + 1) + 2);
    const Index count = observations_ ? observations_->count() : 0;
    return {100 * moments * context_.ranks.size(),
            moments * (context_.schedule.records().count() + 2 * count),
            fmt::format("{} observations", count)};
  }

  void start() override {
    hypotheses_.emplace(*context_.dynamics, updated_.mean());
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
    output_.append("mean", current_.mean());
    output_.append("covariance", current_.covariance());
    output_.append("upper", upper_);
  }

  void finish() override {
    const Dynamics& dynamics = *context_.dynamics;
    output_.attribute("upper", "constants", origin_of_constants(dynamics));
    output_.set("log_likelihood", log_likelihood_);
    const Index count = observations_ ? observations_->count() : 0;
    output_.note(fmt::format("Kalman filter: {} of {} observations used, log likelihood {:.6g}.",
                             next_, count, log_likelihood_));
    output_.note(std::isfinite(worst_upper_)
                     ? fmt::format("At every observation and recorded time its prediction is "
                                   "within {} of the exact one in W2 ({} constants).",
                                   format_bound(worst_upper_), origin_of_constants(dynamics))
                     : fmt::format("The bound on its predictions is inf: {}.",
                                   why_unbounded(dynamics, *hypotheses_, {0, {}}, sampled_)));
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
    bool predicting = prediction_.has_value();
    state.keep(predicting);
    if (state.restoring()) prediction_.reset();
    if (predicting && !prediction_) begin_prediction();
    if (predicting) prediction_->persist(state);
  }

  std::optional<Law> law() const override { return Law{{1.0}, {current_}}; }

 private:
  double next_time() const {
    return observations_ && next_ < observations_->count() ? observations_->time(next_) : never;
  }

  void begin_prediction() {
    const double end = context_.schedule.end();
    const LambertOptions options{.tolerance = tolerance_,
                                 .cubature = true,
                                 .clock_offset = updated_time_,
                                 .longest_driven_step = end / 100};
    const double duration = std::min(next_time(), end) - updated_time_;
    prediction_.emplace(
        LambertFlow(*context_.dynamics, updated_, duration, options, context_.ranks), *hypotheses_,
        ExactStart{0, updated_.moments()});
  }

  void predict(double time) {
    const double elapsed = std::min(time, context_.schedule.end()) - updated_time_;
    if (elapsed <= 0 || same_time(time, updated_time_)) return;
    if (!prediction_) begin_prediction();
    prediction_->reach(elapsed);
    current_ = prediction_->flow().at(elapsed);
    upper_ = prediction_->bounds(elapsed, current_).upper;
    worst_upper_ = std::max(worst_upper_, upper_);
    sampled_ = sampled_ || prediction_->sampled();
    shortfall_ = std::max(shortfall_, prediction_->shortfall());
  }

  void update() {
    const KalmanUpdate result = observations_->update(current_, next_);
    const std::string clock = "update_time";
    output_.append(clock, next_time(), clock);
    output_.append("predicted_mean", current_.mean(), clock);
    output_.append("predicted_covariance", current_.covariance(), clock);
    output_.append("predicted_upper", upper_, clock);
    output_.append("updated_mean", result.posterior.mean(), clock);
    output_.append("updated_covariance", result.posterior.covariance(), clock);
    output_.append("innovation", as_span(result.innovation), {result.innovation.size()},
                   {clock, "observation"});
    log_likelihood_ += result.log_likelihood;
    current_ = updated_ = result.posterior;
    updated_time_ = next_time();
    upper_ = 0;
    prediction_.reset();
    ++next_;
  }

  Context& context_;
  Group output_;
  double tolerance_;
  std::optional<KalmanObservations> observations_;
  std::optional<Hypotheses> hypotheses_;

  Index next_ = 0;  ///< the first observation not yet used
  double updated_time_ = 0;
  Gaussian updated_;
  std::optional<BoundedFlow> prediction_;  ///< from the last update, once time has passed
  Gaussian current_;
  double upper_ = 0;
  double worst_upper_ = 0;
  double log_likelihood_ = 0;
  bool sampled_ = false;
  double shortfall_ = 0;
};

const Registration kalman_registration(MethodKind{
    .name = "kalman",
    .keys = {"observation", "noise", "data", "parameters", "tolerance"},
    .make = make_adapter<KalmanMethod>});

}  // namespace
}  // namespace gaussgap
