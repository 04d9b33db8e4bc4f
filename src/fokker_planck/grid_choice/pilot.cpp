#include "fokker_planck/grid_choice/pilot.hpp"

#include <algorithm>
#include <cmath>

#include "fokker_planck/generator/domain.hpp"
#include "fokker_planck/generator/faces.hpp"
#include "fokker_planck/generator/rates.hpp"
#include "fokker_planck/grid_choice/rough_terms.hpp"

namespace gaussgap::fokker_planck {
namespace {

/// The mass that the box leaves out at each wall.
constexpr double tail_left_out = 1e-8;

/// Where a diffusion vanishes mass gathers in a point, which no cells resolve. So many to a
/// standard deviation then count as enough to compare pilots.
constexpr double cells_per_deviation = 30;

/// As shares of the run.
std::vector<double> pilot_times() {
  std::vector<double> times;
  for (int halvings = 12; halvings > 1; --halvings) times.push_back(std::ldexp(1.0, -halvings));
  times.insert(times.end(), {0.37, 0.5, 0.63, 0.76, 0.89, 1});
  return times;
}

/// What errors are measured by at one of those times: the present spread, or the final if larger.
double judged_spread(const Pilot& pilot, std::size_t time) {
  return std::sqrt(1e-300 + std::max(pilot.moments[time].covariance.trace(),
                                     pilot.moments.back().covariance.trace()));
}

const Potential* start_potential(const Start& start) {
  const auto* density = std::get_if<DensityStart>(&start);
  return density != nullptr ? density->potential.get() : nullptr;
}

/// Trims the box to what the flow visited, leaving out little of its mass and of its variance.
void find_extent(const Solver& solver, double most_tail_error, Pilot& pilot) {
  const Grid& padded = solver.domain().padded();
  const Moments& last = pilot.moments.back();
  double variance = 0;
  for (const Moments& moments : pilot.moments)
    variance = std::max(variance, moments.covariance.trace());
  const auto error_of = [&](Index k, Index layer) {
    const double distance = padded.axes[k].centre(layer) - last.mean[k];
    const double cell = padded.axes[k].spacing();
    return solver.visited()[k][layer] * distance * distance / (2 * variance + cell * cell);
  };
  // What is trimmed adds to the tail that the next pilot finds outside its box.
  const double spare = std::max(most_tail_error / 2 - solver.tail_error(), most_tail_error / 1000);
  const double error_at_wall = spare / static_cast<double>(2 * padded.dimension());
  std::vector<std::vector<double>> weights = solver.visited();
  for (Index k = 0; k < padded.dimension(); ++k) {
    for (Index i = 0; i < padded.axes[k].cells; ++i) {
      weights[k][i] = std::max(weights[k][i], error_of(k, i) / error_at_wall * tail_left_out);
    }
  }
  pilot.visited = extent_of_marginals(padded, weights, tail_left_out);
  pilot.tail_error = solver.tail_error();
  for (Index k = 0; k < padded.dimension(); ++k) {
    for (Index i = 0; i < padded.axes[k].cells; ++i) {
      const double centre = padded.axes[k].centre(i);
      if (centre < pilot.visited.lower[k] || centre > pilot.visited.upper[k]) {
        pilot.tail_error += error_of(k, i);
      }
    }
  }
}

/// How far sampling a Gaussian at an axis's centres moves its mean and its variance.
std::pair<double, double> sampling_shifts(double mean, double variance, const Axis& axis) {
  // Enough cells to hold any Gaussian that is under a cell wide; a wider one is sampled well.
  constexpr Index cells = 17;
  const double spacing = axis.spacing();
  if (variance >= spacing * spacing) return {0, 0};
  const double first = std::floor((mean - axis.lower) / spacing) - (cells - 1) / 2.0;
  const double lower = axis.lower - mean + first * spacing;
  const Axis around{lower, lower + cells * spacing, cells};
  const Field mass = sample(Gaussian(Vector::Zero(1), Matrix::Constant(1, 1, variance)), {{around}},
                            Communicator::self());
  const auto [shift, found] = layer_moments(around, mass.values());
  return {std::abs(shift), std::abs(found - variance)};
}

}  // namespace

SubcellFeatures Pilot::features(const Dynamics& dynamics, const Start& start,
                                double horizon) const {
  if (!may_hide_features(dynamics, start)) return {};
  return {dynamics, start_potential(start), presence, horizon};
}

Vector Pilot::start_errors(const Start& start, const Grid& other) const {
  const std::vector<double> times = pilot_times();
  double least = HUGE_VAL;
  double narrowest = HUGE_VAL;
  for (std::size_t i = 0; i < times.size(); ++i) {
    if (times[i] < judged_from) continue;
    least = std::min(least, judged_spread(*this, i));
    narrowest = std::min(narrowest, std::sqrt(moments[i].covariance.trace()));
  }
  const auto* law = std::get_if<Gaussian>(&start);
  Vector errors = Vector::Zero(other.dimension());
  for (Index k = 0; k < errors.size() && start_potential(start) == nullptr; ++k) {
    const Axis& axis = other.axes[k];
    // The other starts keep their mean, and gain at most a quarter of a squared cell.
    const auto [mean, variance] =
        law != nullptr ? sampling_shifts(law->mean()[k], law->covariance()(k, k), axis)
                       : std::pair{0.0, axis.spacing() * axis.spacing() / 4};
    errors[k] = (mean + variance / std::max(2 * narrowest, axis.spacing())) / least;
  }
  return errors;
}

bool may_hide_features(const Dynamics& dynamics, const Start& start) {
  return has_rough_terms(dynamics, start_potential(start));
}

Pilot run_pilot(const std::shared_ptr<const Dynamics>& dynamics, const Grid& grid,
                const Start& start, SolverOptions options, const Communicator& ranks) {
  Pilot pilot{grid, {}, Vector::Zero(grid.dimension()), Extent::of(grid), 0, 0, Presence(grid)};
  if (may_hide_features(*dynamics, start)) {
    options.observer = [&](const Field& mass, const Box& interior) {
      pilot.presence.visit(mass, interior);
    };
  }
  Solver solver(dynamics, grid, start, options, ranks);
  const bool may_gather = !dynamics->constant_diffusion() || solver.generator().is_signed();
  for (const double share : pilot_times()) {
    solver.advance(share * options.horizon);
    pilot.moments.push_back(moments(solver.mass()));
    pilot.log_survivals.push_back(solver.log_survival());
    if (share < judged_from) continue;
    Vector found = coarseness(solver.mass());
    for (Index k = 0; k < found.size() && may_gather; ++k) {
      const double deviation = std::sqrt(pilot.moments.back().covariance(k, k));
      found[k] = std::min(found[k], cells_per_deviation * grid.axes[k].spacing() / deviation);
    }
    pilot.coarseness = pilot.coarseness.cwiseMax(found);
  }
  pilot.effort = solver.effort();
  if (solver.domain().has_margins()) find_extent(solver, options.most_tail_error, pilot);
  return pilot;
}

double pilot_difference(const Pilot& first, const Pilot& second, double from) {
  const std::vector<double> times = pilot_times();
  double largest = 0;
  for (std::size_t i = 0; i < times.size(); ++i) {
    if (times[i] < from) continue;
    const double distance = bures_distance(first.moments[i], second.moments[i]);
    const double deaths = std::abs(first.log_survivals[i] - second.log_survivals[i]) /
                          std::max(-second.log_survivals[i], 1.0);
    largest = std::max({largest, distance / judged_spread(second, i), deaths});
  }
  return largest;
}

}  // namespace gaussgap::fokker_planck
