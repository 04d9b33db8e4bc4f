#include "comparison/continuum/distance.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "comparison/continuum/dependence.hpp"
#include "comparison/continuum/interpolation.hpp"
#include "comparison/continuum/knothe.hpp"
#include "grid/coarsen.hpp"

namespace gaussgap::continuum {
namespace {

constexpr Index fewest_cells = 6;

bool too_small(const Grid& grid) {
  return std::any_of(grid.axes.begin(), grid.axes.end(),
                     [](const Axis& axis) { return axis.cells < fewest_cells; });
}

/// Whether the density is thinner than its cells in some direction, and so has no shape.
bool collapsed(const Grid& grid, Matrix covariance) {
  for (Index k = 0; k < grid.dimension(); ++k) {
    covariance.row(k) /= grid.axes[k].spacing();
    covariance.col(k) /= grid.axes[k].spacing();
  }
  return symmetric_eigenvalues(covariance)[0] < 0.05;
}

/// What is certain from the moments alone: Gelbrich's bound, and the independent coupling.
Estimate moment_bracket(const Moments& moments, const Gaussian& gaussian) {
  const double lower = bures_distance(moments, gaussian.moments());
  const double upper = std::sqrt((moments.mean - gaussian.mean()).squaredNorm() +
                                 moments.covariance.trace() + gaussian.covariance().trace());
  return {lower, std::max(0.0, upper - lower)};
}

/// The costs, by axis, of two plans for a whitened density.
struct Bracket {
  Vector marginal;  ///< of moving each marginal alone, which no coupling can beat
  Vector knothe;    ///< of the Knothe-Rosenblatt coupling
  Vector misfit;    ///< how far the sampled mean and deviation are from 0 and 1
};

Bracket bracket_of(const Density& density) {
  const Index dimension = density.grid().dimension();
  Bracket bracket{Vector(dimension), Vector(dimension), Vector(dimension)};
  for (Index k = 0; k < dimension; ++k) {
    const Density marginal = density.marginal({k, k + 1});
    const Moments& moments = marginal.moments();
    bracket.marginal[k] = score_cost(marginal);
    bracket.knothe[k] = k == 0 ? bracket.marginal[k] : score_cost(density.marginal({0, k + 1}));
    bracket.misfit[k] = std::hypot(moments.mean[0], std::sqrt(moments.covariance(0, 0)) - 1);
  }
  return bracket;
}

/// Covers the quadrature's error in a bracket, given the one on a coarser sample.
double bracket_error(const Bracket& fine, const Bracket& coarse, const Vector& weights) {
  double error = 0;
  for (Index k = 0; k < weights.size(); ++k) {
    error += weights[k] * (std::max(std::abs(fine.marginal[k] - coarse.marginal[k]),
                                    std::abs(fine.knothe[k] - coarse.knothe[k])) +
                           fine.misfit[k] * (2 * std::sqrt(fine.knothe[k]) + fine.misfit[k]));
  }
  return error;
}

/// What the density's shape adds to the square of Gelbrich's distance.
Estimate shape_excess(const Whitened& whitened, double gelbrich, double cells,
                      double absolute_tolerance) {
  constexpr double relative_tolerance = 3e-3;
  const Vector& weights = whitened.weights();
  const bool line = whitened.dimension() == 1;
  const auto tolerance = [&](const Bracket& bracket) {
    const double distance = std::sqrt(gelbrich * gelbrich + weights.dot(bracket.knothe));
    const double scale = std::sqrt(weights.minCoeff());
    const double wanted =
        line ? 1e-8 * scale
             : std::max({relative_tolerance * distance, absolute_tolerance, 1e-4 * scale});
    return wanted * (2 * distance + wanted);
  };

  constexpr double refinement = 1.4;
  const double most_cells = std::max(3 * cells, 4096.0);
  Vector spacings = 0.9 * whitened.feature_sizes();
  while (whitened.cells(spacings / refinement) > 4 * most_cells) spacings *= refinement;
  Bracket bracket = bracket_of(whitened.sample(spacings));
  double error = 0;
  do {
    spacings /= refinement;
    const Bracket coarse = std::exchange(bracket, bracket_of(whitened.sample(spacings)));
    error = bracket_error(bracket, coarse, weights);
  } while (error > tolerance(bracket) / 4 && whitened.cells(spacings / refinement) <= most_cells);

  const Vector ceilings = (bracket.knothe - bracket.marginal).cwiseMax(0);
  const Estimate dependence =
      estimate_dependence(whitened, ceilings, tolerance(bracket), 30 * std::max(cells, 2500.0));
  return {weights.dot(bracket.marginal) + dependence.value, error + dependence.error};
}

/// Adds to a density's logarithm a sum of its differences from coarser solutions.
Density corrected(const Density& fine, const std::vector<std::vector<double>>& differences,
                  const std::vector<double>& weights) {
  std::vector<double> logs = fine.logs();
  for (std::size_t cell = 0; cell < logs.size(); ++cell) {
    double correction = 0;
    for (std::size_t k = 0; k < weights.size(); ++k)
      correction += weights[k] * differences[k][cell];
    // Far out in a tail the differences are noise, which must not become mass.
    logs[cell] += std::min(correction, 1.5);
  }
  return Density(fine.grid(), std::move(logs));
}

/// The error left after two corrections of these sizes. Where the scheme is of second order their
/// ratio is small and the second bounds what is left. The factor grows with the ratio so as to
/// cover any order down to 1/2, as where a steep drift makes the scheme an upwind one.
double extrapolation_error(double first, double second) {
  const double ratio = second / std::max(first, 1e-300);
  return std::min((1.5 + 190 * ratio * ratio) * second, std::max(3 * second, 8 * first)) +
         0.01 * first;
}

}  // namespace

Estimate distance_to_gaussian(const Density& density, const Gaussian& gaussian,
                              double absolute_tolerance) {
  const Moments& moments = density.moments();
  const double sampling = density.sampling_error();
  if (too_small(density.grid()) || collapsed(density.grid(), moments.covariance)) {
    const Estimate bracket = moment_bracket(moments, gaussian);
    return {bracket.value, bracket.error + sampling};
  }
  const double gelbrich = bures_distance(moments, gaussian.moments());
  const Estimate excess =
      shape_excess(Whitened(density, gaussian), gelbrich,
                   static_cast<double>(density.grid().size()), absolute_tolerance);
  const auto distance = [&](double added) {
    return std::hypot(gelbrich, std::sqrt(std::max(0.0, added)));
  };
  const double value = distance(excess.value);
  const double transport = std::max(distance(excess.value + excess.error) - value,
                                    value - distance(excess.value - excess.error));
  // The whitened sample's tails are cut, which only a distance near zero can notice.
  const double cut = (gaussian.dimension() == 1 ? 1e-12 : 1e-8) * moments.covariance.trace();
  return {value, transport + sampling + cut / std::max(value, std::sqrt(cut))};
}

std::vector<Grid> companion_grids(const Grid& grid) {
  if (too_small(grid)) return {};
  return {coarsened(grid, std::numbers::sqrt2), coarsened(grid, 2)};
}

Estimate extrapolated_distance(const std::vector<Density>& solutions, const Gaussian& gaussian,
                               double least_ratio) {
  const Density& fine = solutions.front();
  if (solutions.size() == 1) {
    // Without companions nothing is known but that the mass is in the box.
    double diagonal = 0;
    for (const Axis& axis : fine.grid().axes)
      diagonal = std::hypot(diagonal, axis.upper - axis.lower);
    return {distance_to_gaussian(fine, gaussian).value, diagonal};
  }
  double log_volume = 0;
  for (const Axis& axis : fine.grid().axes) log_volume += std::log(axis.spacing());
  std::vector<std::vector<double>> differences;
  for (std::size_t level = 1; level < solutions.size(); ++level) {
    auto& difference = differences.emplace_back(log_density_on(solutions[level], fine.grid()));
    for (std::size_t cell = 0; cell < difference.size(); ++cell) {
      difference[cell] = fine.logs()[cell] - log_volume - difference[cell];
    }
  }
  // Polynomials in the squared spacing, through 1 and 2 and through 1, 2 and 4, at 0.
  const ScoreMap once(corrected(fine, differences, {1}));
  const Density twice = corrected(fine, differences, {2, -1.0 / 3});
  const double first = score_distance(once, ScoreMap(fine));
  // The second correction can pass through zero by chance, but the first is never exact beyond its
  // own square.
  const double width =
      std::sqrt(std::max(symmetric_eigenvalues(fine.moments().covariance)[0], 1e-300));
  const double second = std::max(score_distance(ScoreMap(twice), once),
                                 first * std::max(least_ratio, std::min(0.2, 2 * first / width)));
  const double scheme = extrapolation_error(first, second);
  const Estimate estimate = distance_to_gaussian(twice, gaussian, scheme / 10);
  return {estimate.value, estimate.error + scheme};
}

}  // namespace gaussgap::continuum
