#include "adapters/measures/w2_continuum.hpp"

#include <algorithm>
#include <cmath>

#include "comparison/continuum/distance.hpp"
#include "fokker_planck/generator/domain.hpp"

namespace gaussgap::w2 {
namespace {

/// `masses` has one array for each of the first grids. `outside` is the second moment that they
/// lack.
Queue::Task continuum_distance(std::vector<Grid> grids, std::vector<std::vector<double>> masses,
                               const Gaussian& gaussian, double other_errors, double outside) {
  return [grids = std::move(grids), masses = std::move(masses), gaussian, other_errors,
          outside](const Communicator& /*team*/) {
    std::vector<continuum::Density> solutions;
    for (std::size_t level = 0; level < masses.size(); ++level) {
      solutions.push_back(continuum::Density::from_masses(grids[level], masses[level]));
    }
    const continuum::Estimate estimate =
        masses.size() == grids.size() ? continuum::extrapolated_distance(solutions, gaussian)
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
      grids_{flow.grid()},
      smooth_start_(std::holds_alternative<Gaussian>(*problem.exact_start) ||
                    std::holds_alternative<fokker_planck::DensityStart>(*problem.exact_start)) {
  try {
    for (const Grid& grid : continuum::companion_grids(flow.grid())) {
      companions_.push_back(flow.companion(grid));
      grids_.push_back(grid);
    }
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

void Continuum::advance(double time) {
  for (fokker_planck::Solver& companion : companions_) companion.advance(time);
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
  std::vector<std::vector<double>> masses{queue.collect(flow_.mass())};
  if (smooth_start_ || time > 0) {
    for (const auto& companion : companions_) masses.push_back(queue.collect(companion.mass()));
  }
  const double spread = std::sqrt(flow_.moments().covariance.trace());
  // Mass that the propagator misplaces goes about as far as the density is wide.
  const double stepping = flow_.tolerance() * 10 * spread;
  const double errors = start_error(time) + gaussian_error(gaussian, gaussian_tolerance_) +
                        stepping + flow_.subcell_error() * spread;
  double outside = 0;
  if (!companions_.empty()) {
    outside = companions_[0].domain().moment_outside(marginals(companions_[0].padded_mass())).sum();
  }
  return continuum_distance(grids_, std::move(masses), gaussian, errors, outside);
}

void Continuum::persist(State& state) {
  for (std::size_t k = 0; k < companions_.size(); ++k) {
    state.keep(fmt::format("companion{}", k), companions_[k]);
  }
}

}  // namespace gaussgap::w2
