#include "adapters/methods/fokker_planck_continuum.hpp"

#include <cmath>

#include "base/number_text.hpp"
#include "fokker_planck/analysis/exit_time.hpp"
#include "fokker_planck/generator/domain.hpp"

namespace gaussgap {

using namespace fokker_planck;

std::vector<int> ContinuumSeries::notches(const FokkerPlanckCase& keys, const Problem& problem,
                                          const Grid& grid) {
  if (!keys.continuum) return {};
  // Chosen cells are no shorter than the flow needs, and [w2] runs the nearer grids anyway.
  return extrapolation_notches(grid, keys.cells_given && !problem.has("w2"));
}

ContinuumSeries::ContinuumSeries(const FokkerPlanckCase& keys, const Problem& problem,
                                 const Solver& flow, Group output)
    : keys_(keys),
      problem_(problem),
      output_(std::move(output)),
      ladder_(flow, problem.dynamics, keys.start, keys.options, keys.cells_given) {}

bool ContinuumSeries::await_rest(const SubcellFeatures& features, const GridTarget& target) {
  const std::string name = "barrier_error";
  double error = 0;
  if (keys_.resumed != nullptr) {
    const auto& stored = keys_.resumed->attributes.at("/fokker_planck");
    if (!stored.contains(name)) return false;
    error = std::get<double>(stored.at(name));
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
  const std::vector<int> coarser = notches(keys_, problem_, keys_.grid);
  if (coarser.empty() || !why_unresolved.empty()) {
    leave_out(coarser.empty() ? "an axis has too few cells to be coarsened" : why_unresolved);
    return;
  }
  try {
    moments_.emplace(ladder_, coarser, keys_.start, features, keys_.options.tolerance);
  } catch (const InputError& error) {
    ladder_.clear();
    leave_out(fmt::format("on a coarser grid, {}", error.what()));
  }
}

void ContinuumSeries::leave_out(const std::string& reason) const {
  output_.attribute("continuum_left_out", reason);
  output_.note("The continuum moments are left out: " + reason);
}

void ContinuumSeries::advance(double time) {
  if (ladder_.failed()) return;
  ladder_.advance(time);
  if (!ladder_.failed()) return;
  output_.note(
      fmt::format("From t = {:g} on, the grid's error cannot be removed: on another grid, {}", time,
                  ladder_.why_failed()));
}

void ContinuumSeries::write_exit_time() const {
  const Solver& flow = ladder_.finest();
  const ExitTime own = exit_time(flow, keys_.options.memory_bytes, keys_.options.most_outside);
  const double subcell_error = own.features.error(keys_.grid);
  if (subcell_error > keys_.grid_tolerance) {
    throw InputError("on the way out, {}; give more `cells`", own.features.describe(keys_.grid));
  }
  output_.set("mean_exit_time", own.mean);
  if (!moments_ || std::isinf(own.mean)) {
    output_.note(fmt::format("Mean exit time: {:.6g} on the grid", own.mean));
    return;
  }
  const auto on_grid = [&](const Solver& solver) {
    return &solver == &flow ? own.mean : exit_time(solver, keys_.options.memory_bytes, 1).mean;
  };
  // The time beyond open walls is known only roughly.
  const double tails = flow.domain().has_margins() ? keys_.options.most_outside : 0;
  const auto [value, error] = moments_->limit_of(on_grid, subcell_error + tails);
  output_.set("continuum_mean_exit_time", value);
  output_.set("continuum_mean_exit_time_error", error);
  output_.note(fmt::format("Mean exit time: {} ({:.6g} on the grid)",
                           format_with_error(value, error), own.mean));
}

void ContinuumSeries::record() {
  if (!moments_) return;
  const Index dimension = ladder_.finest().domain().grid().dimension();
  const Moments unknown{Vector::Constant(dimension, NAN),
                        Matrix::Constant(dimension, dimension, NAN)};
  const auto [value, error, survival] = ladder_.failed() || ladder_.waiting()
                                            ? ContinuumMoments::Estimate{unknown, unknown}
                                            : moments_->estimate();
  output_.append("continuum_mean", value.mean);
  output_.append("continuum_mean_error", error.mean);
  output_.append("continuum_covariance", value.covariance);
  output_.append("continuum_covariance_error", error.covariance);
  if (!keys_.grid.absorbs()) return;
  output_.append("continuum_survival", survival.value);
  output_.append("continuum_survival_error", survival.error);
}

void ContinuumSeries::persist(State& state) {
  state.keep("ladder", ladder_);
  if (moments_) state.keep("moments", *moments_);
}

}  // namespace gaussgap
