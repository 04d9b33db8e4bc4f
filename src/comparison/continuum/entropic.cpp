#include "comparison/continuum/entropic.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "grid/log_blur.hpp"

// A coupling is exp(scaling(u) + other_scaling(z) - cost / 2).
namespace gaussgap::continuum {
namespace {

Density standard_normal(std::span<const double> variances) {
  constexpr double extent = 5;
  Grid grid;
  for (const double variance : variances) {
    const double spacing = 1.1 * std::sqrt(variance);
    const double half = std::ceil(extent / spacing);
    grid.axes.push_back({-half * spacing, half * spacing, 2 * static_cast<Index>(half)});
  }
  const auto centres = centres_of(grid);
  std::vector<double> logs(grid.size());
  for_each_cell(grid, [&](Index cell, const Cell& at) {
    for (std::size_t k = 0; k < centres.size(); ++k) {
      logs[cell] -= centres[k][at[k]] * centres[k][at[k]] / 2;
    }
  });
  return Density(std::move(grid), std::move(logs));
}

double expectation(const Density& density, const std::vector<double>& values) {
  return std::inner_product(values.begin(), values.end(), density.masses().begin(), 0.0);
}

std::vector<double> half_logs(const Density& density) {
  std::vector<double> scaling = density.logs();
  for (double& value : scaling) value /= 2;
  return scaling;
}

/// Moves a scaling past the one that fits its marginal, but never so far that the dual falls.
/// Returns the expectation of the one that fits.
double overrelax(const Density& density, const std::vector<double>& blurred, double excess,
                 std::vector<double>& scaling) {
  const double* logs = density.logs().data();
  const double* masses = density.masses().data();
  double mean = 0;
#pragma omp simd reduction(+ : mean)
  for (std::size_t cell = 0; cell < scaling.size(); ++cell) {
    const double fitted = logs[cell] - blurred[cell];
    const double step = fitted - scaling[cell];
    scaling[cell] = fitted + 3 * excess * step / (3 + (step > 0 ? step : 0));
    mean += masses[cell] * fitted;
  }
  return mean;
}

std::optional<double> cost_to_normal(const Density& density, std::span<const double> variances,
                                     double tolerance) {
  const Density normal = standard_normal(variances);
  LogBlur to_normal(density.grid(), normal.grid(), variances);
  LogBlur to_density(normal.grid(), density.grid(), variances);
  const double narrowest = std::sqrt(*std::min_element(variances.begin(), variances.end()));
  const double excess = std::max(0.0, 2 / (1 + 1.4 * narrowest) - 1);
  // The error of the dual falls by at least about e over this many iterations.
  const auto window = static_cast<std::size_t>(std::ceil(1 / narrowest));

  std::vector<double> scaling = half_logs(density);
  std::vector<double> normal_scaling = half_logs(normal);
  std::vector<double> blurred;
  std::vector<double> duals;
  while (duals.size() < 200 * window) {
    to_normal.apply(scaling, blurred);
    const double fitted = overrelax(normal, blurred, duals.empty() ? 0 : excess, normal_scaling);
    duals.push_back(expectation(density, scaling) + fitted);
    if (duals.size() > window) {
      const auto [least, most] = std::minmax_element(duals.end() - window - 1, duals.end());
      if (2 * (*most - *least) <= tolerance) return 2 * *most;
    }
    to_density.apply(normal_scaling, blurred);
    overrelax(density, blurred, excess, scaling);
  }
  return std::nullopt;
}

/// Half the entropic cost from a density to itself.
std::optional<double> half_self_cost(const Density& density, std::span<const double> variances,
                                     double tolerance) {
  LogBlur blur(density.grid(), density.grid(), variances);
  std::vector<double> scaling = half_logs(density);
  std::vector<double> blurred;
  double previous = 0;
  for (int iteration = 0; iteration < 100; ++iteration) {
    blur.apply(scaling, blurred);
    for (std::size_t cell = 0; cell < scaling.size(); ++cell) {
      scaling[cell] = (scaling[cell] + density.logs()[cell] - blurred[cell]) / 2;
    }
    const double cost = 2 * expectation(density, scaling);
    if (iteration > 0 && std::abs(cost - previous) <= tolerance) return cost;
    previous = cost;
  }
  return std::nullopt;
}

/// The normal law's cost to itself is left out, since it is the sum of its marginals'.
std::optional<double> divergence(const Density& density, std::span<const double> variances,
                                 double tolerance) {
  const auto across = cost_to_normal(density, variances, tolerance);
  const auto within = half_self_cost(density, variances, tolerance);
  if (!across || !within) return std::nullopt;
  return *across - *within;
}

}  // namespace

std::optional<double> entropic_dependence(const Density& density, std::span<const double> variances,
                                          double tolerance) {
  std::optional<double> dependence = divergence(density, variances, tolerance / 2);
  for (Index axis = 0; dependence && axis < density.grid().dimension(); ++axis) {
    const auto alone =
        divergence(density.marginal({axis, axis + 1}), variances.subspan(axis, 1), tolerance / 8);
    if (!alone) return std::nullopt;
    *dependence -= *alone;
  }
  return dependence;
}

}  // namespace gaussgap::continuum
