#include "adapters/methods/fokker_planck_continuum.hpp"

#include <cmath>

#include "base/number_text.hpp"
#include "fokker_planck/analysis/exit_time.hpp"
#include "fokker_planck/continuum/ladder_choice.hpp"
#include "fokker_planck/generator/domain.hpp"

namespace gaussgap {

using namespace fokker_planck;

namespace {

std::vector<int> usual_notches(const FokkerPlanckCase& keys, const Problem& problem,
                               const Grid& grid) {
  if (!keys.continuum) return {};
  // Chosen cells are no shorter than the flow needs, and [w2] runs the nearer grids anyway.
  return extrapolation_notches(grid, keys.cells_given && !problem.has("w2"));
}

/// "0.69802 +- 0.00001 (0.698047 on the grid)", or the last alone if there is no limit.
std::string with_grid_value(const ContinuumMoments::Number& limit, double on_grid) {
  if (std::isnan(limit.value)) return fmt::format("{:.6g} on the grid", on_grid);
  return fmt::format("{} ({:.6g} on the grid)", format_with_error(limit.value, limit.error),
                     on_grid);
}

}  // namespace

std::vector<int> ContinuumSeries::notches(const FokkerPlanckCase& keys, const Problem& problem,
                                          const Grid& grid) {
  const std::vector<int> usual = usual_notches(keys, problem, grid);
  if (usual.empty()) return {};
  const Vector far = Vector::Constant(grid.dimension(), HUGE_VAL);
  const Landmarks unmarked{{-far, far}, std::vector<std::optional<double>>(grid.dimension())};
  const LadderPlan plan(*problem.dynamics, keys.start, grid, unmarked, usual);
  return {plan.notches.begin() + (plan.apart ? 0 : 1), plan.notches.end()};
}

std::vector<int> ContinuumSeries::chosen_notches(std::vector<int> usual) const {
  const std::string name = "continuum_refinement";
  if (keys_.resumed != nullptr) {
    const std::optional<double> refinement = keys_.stored<double>(name);
    if (!refinement) return usual;
    return close_notches(
        static_cast<int>(std::lround(-std::log(*refinement) / std::log(notch_ratio(1)))));
  }
  if (keys_.cells_given) return usual;
  const std::optional<int> finest = needed_notch(flow_, problem_.dynamics, keys_.start,
                                                 keys_.options, usual, keys_.grid_tolerance);
  if (!finest) return usual;
  output_.attribute(name, notch_ratio(-*finest));
  return close_notches(*finest);
}

ContinuumSeries::ContinuumSeries(const FokkerPlanckCase& keys, const Problem& problem,
                                 const Solver& flow, Group output)
    : keys_(keys),
      problem_(problem),
      flow_(flow),
      output_(std::move(output)),
      ladder_(flow, problem.dynamics, keys.start, keys.options, keys.cells_given) {}

bool ContinuumSeries::await_rest(const SubcellFeatures& features, const GridTarget& target) {
  const std::string name = "barrier_error";
  double error = 0;
  if (keys_.resumed != nullptr) {
    const std::optional<double> stored = keys_.stored<double>(name);
    if (!stored) return false;
    error = *stored;
  } else {
    if (!ladder_.may_zoom() || problem_.dynamics->potential() == nullptr) return false;
    error = features.barrier_error(keys_.grid);
    if (error > keys_.grid_tolerance || target.wells().size() != 1 ||
        target.law().tails != GibbsLaw::Tails::finite_variance) {
      return false;
    }
  }
  ladder_.await_rest(target.law().moments, error + target.law().error);
  output_.attribute(name, error);
  output_.note("The continuum values are NaN until the flow has come to rest in a smaller box");
  return true;
}

void ContinuumSeries::begin(const SubcellFeatures& features, const std::string& why_unresolved) {
  // A resumed run has the series that it began with.
  const Record* earlier = keys_.resumed;
  if (!keys_.continuum ||
      (earlier != nullptr && !earlier->datasets.contains("/fokker_planck/continuum_mean"))) {
    return;
  }
  const std::vector<int> coarser = usual_notches(keys_, problem_, keys_.grid);
  if (coarser.empty() || !why_unresolved.empty()) {
    leave_out(coarser.empty() ? "an axis has too few cells to be coarsened" : why_unresolved);
    return;
  }
  try {
    moments_.emplace(ladder_, ladder_.plan(chosen_notches(coarser)), keys_.start, features,
                     keys_.options.tolerance);
  } catch (const InputError& error) {
    ladder_.clear();
    leave_out(fmt::format("on a coarser grid, {}", error.what()));
  }
}

void ContinuumSeries::leave_out(const std::string& reason) const {
  output_.attribute("continuum_left_out", reason);
  output_.note("The continuum moments are left out: " + reason);
}

bool ContinuumSeries::catch_up() {
  ladder_.catch_up();
  if (const std::string why = ladder_.take_failure(); !why.empty()) {
    output_.note(
        fmt::format("From t = {:g} on, the grid's error cannot be removed: on another grid, {}",
                    flow_.time(), why));
  }
  return moments_ && !ladder_.failed() && !ladder_.waiting();
}

void ContinuumSeries::write_exit_time() const {
  const ExitTime own = exit_time(flow_, keys_.options.memory_bytes, keys_.options.most_outside);
  const double subcell_error = own.features.error(keys_.grid);
  if (subcell_error > keys_.grid_tolerance) {
    throw InputError("on the way out, {}; give more `cells`", own.features.describe(keys_.grid));
  }
  output_.set("mean_exit_time", own.mean);
  if (!moments_ || std::isinf(own.mean)) {
    output_.note("Mean exit time: " + with_grid_value({}, own.mean));
    return;
  }
  const auto on_grid = [&](const Solver& solver) {
    return &solver == &flow_ ? own.mean : exit_time(solver, keys_.options.memory_bytes, 1).mean;
  };
  // The time beyond open walls is known only roughly.
  const double tails = flow_.domain().has_margins() ? keys_.options.most_outside : 0;
  const auto [value, error] = moments_->limit_of(on_grid, subcell_error + tails);
  output_.set("continuum_mean_exit_time", value);
  output_.set("continuum_mean_exit_time_error", error);
  output_.note("Mean exit time: " + with_grid_value({value, error}, own.mean));
}

void ContinuumSeries::record() {
  const bool known = catch_up();
  if (!moments_) return;
  const Index dimension = flow_.domain().grid().dimension();
  const Moments unknown{Vector::Constant(dimension, NAN),
                        Matrix::Constant(dimension, dimension, NAN)};
  const auto [value, error, survival] =
      known ? moments_->estimate() : ContinuumMoments::Estimate{unknown, unknown};
  output_.append("continuum_mean", value.mean);
  output_.append("continuum_mean_error", error.mean);
  output_.append("continuum_covariance", value.covariance);
  output_.append("continuum_covariance_error", error.covariance);
  if (!keys_.grid.absorbs()) return;
  output_.append("continuum_survival", survival.value);
  output_.append("continuum_survival_error", survival.error);
}

std::string ContinuumSeries::describe_survival() {
  return with_grid_value(catch_up() ? moments_->estimate().survival : ContinuumMoments::Number{},
                         std::exp(flow_.log_survival()));
}

void ContinuumSeries::persist(State& state) {
  state.keep("ladder", ladder_);
  if (moments_) state.keep("moments", *moments_);
}

}  // namespace gaussgap
