#include "jko/jko.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>

#include "base/errors.hpp"
#include "numerics/simd/vector_math.hpp"

namespace gaussgap::fokker_planck {
namespace {

/// The residual that the blur's own accuracy allows.
constexpr double least_residual = 1e-10;

std::vector<double> from_peak(std::vector<double> logs) {
  const double peak = *std::max_element(logs.begin(), logs.end());
  // A lower value would only cost the sums their digits.
  for (double& value : logs) value = std::max(value - peak, -1e7);
  return logs;
}

/// Shifts `logs` so that their exponentials, `masses`, sum to 1.
void normalise(std::vector<double>& logs, std::vector<double>& masses) {
  const double peak = *std::max_element(logs.begin(), logs.end());
  masses.resize(logs.size());
  for (std::size_t cell = 0; cell < logs.size(); ++cell) masses[cell] = logs[cell] - peak;
  vector_math::exp(masses);
  const double total = std::accumulate(masses.begin(), masses.end(), 0.0);
  const double shift = peak + std::log(total);
  for (double& mass : masses) mass *= 1 / total;
  for (double& value : logs) value -= shift;
}

/// Calls visit(axis, cell, next) for each two neighbours along each axis.
template <class Visit>
void for_each_pair(const Grid& grid, Visit visit) {
  const Index cells = grid.size();
  Index stride = cells;
  for (Index axis = 0; axis < grid.dimension(); ++axis) {
    const Index extent = grid.axes[axis].cells;
    stride /= extent;
    for (Index cell = 0; cell < cells; ++cell) {
      if (cell / stride % extent + 1 < extent) visit(axis, cell, cell + stride);
    }
  }
}

/// The squared size of a density's finest features, from its Fisher information along each axis.
double feature_variance(const Grid& grid, std::vector<double> logs) {
  std::vector<double> masses;
  normalise(logs, masses);
  std::vector<double> information(grid.axes.size());
  for_each_pair(grid, [&](Index axis, Index cell, Index next) {
    const double slope =
        (std::sqrt(masses[next]) - std::sqrt(masses[cell])) / grid.axes[axis].spacing();
    information[axis] += 4 * slope * slope;
  });
  return 1 / *std::max_element(information.begin(), information.end());
}

/// The root mean square, under `masses`, of the target's logarithm's rise across a cell.
double typical_rise(const Grid& grid, const std::vector<double>& log_target,
                    std::span<const double> masses) {
  double square = 0;
  for_each_pair(grid, [&](Index /*axis*/, Index cell, Index next) {
    const double rise = log_target[next] - log_target[cell];
    square += masses[log_target[cell] > log_target[next] ? next : cell] * rise * rise;
  });
  return std::sqrt(square);
}

/// The variance of the blur. At 0.7 squared cells the sums stand for integrals to 1e-4. It is more
/// where that saves iterations and biases nothing; it is less for a very short step, which would
/// converge slowly, and where it would wash out an axis with much finer cells.
double temperature(const Grid& grid, const std::vector<double>& log_target,
                   std::span<const double> start, const JkoOptions& options) {
  const auto [finest, coarsest] = std::minmax_element(
      grid.axes.begin(), grid.axes.end(),
      [](const Axis& one, const Axis& other) { return one.spacing() < other.spacing(); });
  const auto smooth = [](const Axis& axis) { return 0.7 * axis.spacing() * axis.spacing(); };
  const double diffusion = options.step / options.beta;
  const double features = std::min(feature_variance(grid, log_target),
                                   feature_variance(grid, vector_math::floored_logs(start)));
  // Under a narrower blur, a drift of z = diffusion rise / variance acts as sinh z.
  const double unbiased = diffusion * std::max(2.0, 10 * typical_rise(grid, log_target, start));
  const double wanted = std::min(100 * diffusion, std::max(smooth(*finest), features / 10));
  const double resolving = std::min(smooth(*coarsest), std::max(unbiased, wanted));
  return std::max(resolving, std::min(diffusion / 8, 0.03 * features));
}

/// The width to give a sampled Gaussian so that its variance, in squared cells, is the one wanted.
double lattice_width(double variance) {
  if (variance >= 1) return variance;
  double low = 1e-3;
  double high = 1.1;
  for (int halving = 0; halving < 60; ++halving) {
    const double width = (low + high) / 2;
    double total = 1;
    double spread = 0;
    for (int cells = 1; cells <= 9; ++cells) {
      const double weight = 2 * std::exp(-cells * cells / (2 * width));
      total += weight;
      spread += weight * cells * cells;
    }
    (spread < variance * total ? low : high) = width;
  }
  return low;
}

LogBlur make_blur(const Grid& grid, double variance) {
  std::vector<double> widths;
  for (const Axis& axis : grid.axes) {
    const double cell = axis.spacing() * axis.spacing();
    widths.push_back(cell * lattice_width(variance / cell));
  }
  return {grid, grid, widths};
}

/// Young's optimal factor, less 1, for the slowest mode that the box admits.
double overrelaxation(const Grid& grid, double variance, const JkoOptions& options) {
  double side = 0;
  for (const Axis& axis : grid.axes) side = std::max(side, axis.upper - axis.lower);
  const double diffusion = options.step / options.beta;
  const double rate = diffusion / (diffusion + variance) *
                      std::exp(-variance * std::pow(std::numbers::pi / side, 2));
  return 2 / (1 + std::sqrt(1 - rate)) - 1;
}

/// Moves a scaling past the one that gives these masses, but never so far that the dual falls.
/// Returns the misfit before the move.
double fit(std::span<const double> masses, std::span<const double> logs,
           const std::vector<double>& blurred, double excess, std::vector<double>& scaling) {
  double misfit = 0;
#pragma omp simd reduction(+ : misfit)
  for (std::size_t cell = 0; cell < scaling.size(); ++cell) {
    const double step = logs[cell] - blurred[cell] - scaling[cell];
    scaling[cell] += step + 3 * excess * step / (3 + (step > 0 ? step : 0));
    misfit += masses[cell] * std::abs(step);
  }
  return misfit;
}

/// Extrapolates a scaling by Newton's backward series, as far as its terms fall. `trend` holds the
/// differences of the first few orders, end to end.
void predict(std::span<const double> trend, std::span<const double> masses,
             std::vector<double>& scaling) {
  const std::size_t cells = scaling.size();
  std::vector<double> change(cells);
  double last_size = HUGE_VAL;
  for (; !trend.empty(); trend = trend.subspan(cells)) {
    double size = 0;
#pragma omp simd reduction(+ : size)
    for (std::size_t cell = 0; cell < cells; ++cell) size += masses[cell] * std::abs(trend[cell]);
    if (2 * size >= last_size) break;
    last_size = size;
    for (std::size_t cell = 0; cell < cells; ++cell) change[cell] += trend[cell];
  }
  for (std::size_t cell = 0; cell < cells; ++cell) {
    scaling[cell] += std::clamp(change[cell], -1.0, 1.0);
  }
}

/// Adds the latest change of a scaling to its differences.
void extend_trend(std::vector<double> change, std::vector<double>& trend) {
  // Higher differences show little but the tolerance.
  constexpr std::size_t orders = 5;
  const std::size_t cells = change.size();
  trend.resize(std::min(trend.size() + cells, orders * cells));
  for (std::size_t first = 0; first < trend.size(); first += cells) {
    for (std::size_t cell = 0; cell < cells; ++cell) {
      change[cell] -= std::exchange(trend[first + cell], change[cell]);
    }
  }
}

}  // namespace

JkoScheme::JkoScheme(const Grid& grid, std::vector<double> log_target,
                     std::span<const double> start, const JkoOptions& options)
    : options_(options),
      log_target_(from_peak(std::move(log_target))),
      temperature_(temperature(grid, log_target_, start, options)),
      blur_(make_blur(grid, temperature_)),
      overrelaxation_(overrelaxation(grid, temperature_, options)),
      masses_(start.begin(), start.end()),
      logs_(vector_math::floored_logs(start)),
      departure_(start.size()) {
  // The first guess is too wide, since the misfit cannot see cells that it leaves empty.
  blur_.apply(logs_, self_);
  for (double& scaling : self_) scaling /= 2;
  arrival_ = self_;
}

double JkoScheme::sweep(std::span<const double> old_masses, std::span<const double> old_logs,
                        double excess) {
  blur_.apply(arrival_, blurred_);
  double misfit = fit(old_masses, old_logs, blurred_, excess, departure_);

  // Optimality: arrival - self + stiffness log(masses / target) is constant.
  blur_.apply(departure_, blurred_);
  const double stiffness = options_.step / (options_.beta * temperature_);
  const double weight = 1 / (1 + stiffness);
  for (std::size_t cell = 0; cell < logs_.size(); ++cell) {
    logs_[cell] = weight * (self_[cell] + blurred_[cell] + stiffness * log_target_[cell]);
  }
  normalise(logs_, masses_);
  misfit += fit(masses_, logs_, blurred_, excess, arrival_);

  blur_.apply(self_, blurred_);
  double self_misfit = 0;
#pragma omp simd reduction(+ : self_misfit)
  for (std::size_t cell = 0; cell < logs_.size(); ++cell) {
    const double step = (logs_[cell] - blurred_[cell] - self_[cell]) / 2;
    self_[cell] += step;
    self_misfit += masses_[cell] * std::abs(step);
  }
  return misfit + self_misfit;
}

Index JkoScheme::step() {
  const std::vector<double> old_masses = masses_;
  const std::vector<double> old_logs = logs_;
  std::vector<double> arrival_change = arrival_;
  std::vector<double> self_change = self_;
  predict(arrival_trend_, masses_, arrival_);
  predict(self_trend_, masses_, self_);

  sweep(old_masses, old_logs, 0);
  for (Index iterations = 2; iterations <= options_.most_iterations; ++iterations) {
    const double misfit = sweep(old_masses, old_logs, overrelaxation_);
    if (!std::isfinite(misfit)) break;
    double moved = 0;
#pragma omp simd reduction(+ : moved)
    for (std::size_t cell = 0; cell < masses_.size(); ++cell) {
      moved += std::abs(masses_[cell] - old_masses[cell]);
    }
    if (misfit > options_.tolerance * moved + least_residual) continue;
    // The first step's change is from a guess, and says nothing of the next.
    const double weight = arrival_trend_.empty() ? 0 : 1;
    for (std::size_t cell = 0; cell < masses_.size(); ++cell) {
      arrival_change[cell] = weight * (arrival_[cell] - arrival_change[cell]);
      self_change[cell] = weight * (self_[cell] - self_change[cell]);
    }
    // A constant can pass freely between the arrival and the departure.
    const double constant =
        std::inner_product(masses_.begin(), masses_.end(), arrival_change.begin(), 0.0);
    for (double& change : arrival_change) change -= constant;
    extend_trend(std::move(arrival_change), arrival_trend_);
    extend_trend(std::move(self_change), self_trend_);
    return iterations;
  }
  throw ComputeError("the JKO step did not converge in {} iterations; try a shorter step",
                     options_.most_iterations);
}

void JkoScheme::persist(State& state) {
  state.keep("masses", masses_);
  state.keep("logs", logs_);
  state.hint("arrival", arrival_);
  state.hint("departure", departure_);
  state.hint("self", self_);
  state.hint("arrival_trend", arrival_trend_);
  state.hint("self_trend", self_trend_);
}

}  // namespace gaussgap::fokker_planck
