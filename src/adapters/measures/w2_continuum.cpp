#include "adapters/measures/w2_continuum.hpp"

#include <algorithm>
#include <cmath>

#include "comparison/continuum/distance.hpp"
#include "fokker_planck/continuum/grid_ladder.hpp"
#include "fokker_planck/generator/domain.hpp"

namespace gaussgap::w2 {
namespace {

/// `masses` has one array for each of the first grids. `outside` is the second moment that they
/// lack.
Queue::Task continuum_distance(std::vector<Grid> grids, std::vector<std::vector<double>> masses,
                               const Gaussian& gaussian, double other_errors, double outside,
                               bool zoomed) {
  // Grids that have zoomed in carry errors from cells that were too long for the expansion to hold.
  const double least_ratio = zoomed ? 0.1 : 0;
  return [grids = std::move(grids), masses = std::move(masses), gaussian, other_errors, outside,
          least_ratio](const Communicator& /*team*/) {
    std::vector<continuum::Density> solutions;
    for (std::size_t level = 0; level < masses.size(); ++level) {
      solutions.push_back(continuum::Density::from_masses(grids[level], masses[level]));
    }
    const continuum::Estimate estimate =
        masses.size() == grids.size()
            ? continuum::extrapolated_distance(solutions, gaussian, least_ratio)
            : continuum::distance_to_gaussian(solutions[0], gaussian);
    // It adds to the squared distance. Where that is small the Gaussian has the same light tails,
    // which the estimate's own error covers.
    const double tails = outside / (estimate.value + std::sqrt(gaussian.covariance().trace()) / 10);
    return std::vector{estimate.value, estimate.error + other_errors + tails};
  };
}

/// The moments of a start whose distance to a Gaussian is Gelbrich's.
std::optional<Moments> closed_form_start(const fokker_planck::Start& start) {
  if (const auto* gaussian = std::get_if<Gaussian>(&start)) return gaussian->moments();
  const auto* point = std::get_if<fokker_planck::PointStart>(&start);
  if (point == nullptr) return std::nullopt;
  return Moments{point->position, Matrix::Zero(point->position.size(), point->position.size())};
}

}  // namespace

double gaussian_error(const Gaussian& gaussian, double tolerance) {
  return 2 * tolerance * std::sqrt(gaussian.covariance().trace());
}

Continuum::Continuum(const Problem& problem, FokkerPlanckMethod& flow, double gaussian_tolerance)
    : problem_(problem),
      flow_(flow),
      gaussian_tolerance_(gaussian_tolerance),
      ladder_(flow.ladder()),
      smooth_start_(problem.starts_smoothly()) {
  if (!continuum::companion_grids(flow.grid()).empty()) notches_ = {2, 4};
  try {
    for (const int notches : notches_) ladder_.include(notches);
  } catch (const InputError& error) {
    throw problem.error(
        "w2", "continuum",
        fmt::format("repeats the flow on up to twice the spacing, which fails; use more cells or "
                    "set it to false. {}",
                    error.what()));
  }
  if (!smooth_start_) return;
  const std::vector<double> masses = flow.mass().gather(0);
  problem.ranks.on_root([&] {
    start_sampling_error_ = continuum::Density::from_masses(flow.grid(), masses).sampling_error();
  });
  start_sampling_error_ = problem.ranks.max(start_sampling_error_);
}

double Continuum::start_error(double time) const {
  const double contraction =
      std::exp(-std::max(0.0, problem_.dynamics->constants().alpha.value_or(0)) * time);
  if (smooth_start_) return contraction * start_sampling_error_;
  // A point, a box or a histogram keeps its mean on the grid, and gains at most this variance.
  double spread = 0;
  for (const Axis& axis : flow_.grid().axes) spread += axis.spacing() * axis.spacing() / 4;
  const double thinnest = symmetric_eigenvalues(flow_.moments().covariance)[0];
  return contraction * spread / std::sqrt(time > 0 ? std::max(spread, thinnest) : spread);
}

Queue::Task Continuum::to_flow(const Gaussian& gaussian, double time, const Queue& queue) const {
  if (const auto start = closed_form_start(*problem_.exact_start); start && time == 0) {
    const double distance = bures_distance(*start, gaussian.moments());
    const double rounding = 1e-12 * (distance + std::sqrt(gaussian.covariance().trace()));
    return [=](const Communicator& /*team*/) { return std::vector{distance, rounding}; };
  }
  ladder_.catch_up();
  if (ladder_.waiting()) {
    return [](const Communicator& /*team*/) { return std::vector<double>{NAN, NAN}; };
  }
  std::vector<const fokker_planck::Solver*> solvers{&ladder_.finest()};
  for (const int notches : notches_) {
    if (!ladder_.failed()) solvers.push_back(&ladder_.rung(notches).solver);
  }
  std::vector<Grid> grids;
  std::vector<std::vector<double>> masses;
  for (const fokker_planck::Solver* solver : solvers) {
    grids.push_back(solver->domain().grid());
    if (masses.empty() || smooth_start_ || time > 0)
      masses.push_back(queue.collect(solver->mass()));
  }
  const double spread = std::sqrt(
      (ladder_.zoomed() ? moments(solvers[0]->mass()) : flow_.moments()).covariance.trace());
  // Mass that the propagator misplaces goes about as far as the density is wide.
  const double stepping = flow_.tolerance() * 10 * spread;
  const std::optional<double> at_rest = ladder_.error_at_rest();
  const double errors =
      gaussian_error(gaussian, gaussian_tolerance_) + stepping +
      (at_rest ? *at_rest * spread : start_error(time) + flow_.subcell_error() * spread);
  const fokker_planck::Solver& tails = *solvers[solvers.size() > 1 ? 1 : 0];
  const double outside = tails.domain().moment_outside(marginals(tails.padded_mass())).sum() +
                         ladder_.moment_cut_off();
  return continuum_distance(std::move(grids), std::move(masses), gaussian, errors, outside,
                            ladder_.zoomed());
}

// The ladder keeps itself, except in the checkpoints of earlier versions.
void Continuum::persist(State& state) {
  for (std::size_t k = 0; k < notches_.size() && state.restoring(); ++k) {
    State own = state.within(fmt::format("companion{}", k));
    if (own.has("time")) ladder_.restore_alone(notches_[k], own);
  }
}

}  // namespace gaussgap::w2
