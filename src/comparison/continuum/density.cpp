#include "comparison/continuum/density.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "base/errors.hpp"
#include "grid/field.hpp"
#include "numerics/simd/vector_math.hpp"

namespace gaussgap::continuum {
namespace {

constexpr double log_floor = -60;
/// Cells lighter than this change no moment.
constexpr double weightless = 1e-22;

/// The error, in cells, of sampling a Gaussian whose logarithm has this second difference.
double aliasing(double second_difference) {
  const double curvature = std::abs(second_difference);
  if (curvature < 1) return 0;
  return std::min(1.0, 15 * std::exp(-2 * std::numbers::pi * std::numbers::pi / curvature));
}

/// Returns the logarithm of the largest mass, which is not finite if a logarithm is NaN.
GAUSSGAP_VECTORISED double normalise(std::span<double> logs, std::span<double> masses) {
  const std::size_t cells = logs.size();
  double peak = -HUGE_VAL;
#pragma omp simd reduction(max : peak)
  for (std::size_t cell = 0; cell < cells; ++cell) peak = logs[cell] > peak ? logs[cell] : peak;
#pragma omp simd
  for (std::size_t cell = 0; cell < cells; ++cell) {
    const double below = logs[cell] - peak;
    masses[cell] = logs[cell] = below < log_floor ? log_floor : below;
  }
  vector_math::exp(masses);
  double total = 0;
#pragma omp simd reduction(+ : total)
  for (std::size_t cell = 0; cell < cells; ++cell) total += masses[cell];
  const double log_total = std::log(total);
  for (double& mass : masses) mass *= 1 / total;
  for (double& value : logs) value -= log_total;
  return -log_total;
}

}  // namespace

std::vector<Index> strides_of(const Grid& grid) {
  std::vector<Index> strides(grid.axes.size(), 1);
  for (Index axis = grid.dimension() - 1; axis > 0; --axis) {
    strides[axis - 1] = strides[axis] * grid.axes[axis].cells;
  }
  return strides;
}

std::vector<std::vector<double>> centres_of(const Grid& grid) {
  std::vector<std::vector<double>> centres;
  for (const Axis& axis : grid.axes) {
    std::vector<double>& line = centres.emplace_back(axis.cells);
    for (Index cell = 0; cell < axis.cells; ++cell) line[cell] = axis.centre(cell);
  }
  return centres;
}

Density::Density(Grid grid, std::vector<double> logs)
    : grid_(std::move(grid)),
      logs_(std::move(logs)),
      masses_(logs_.size()),
      peak_log_(normalise(logs_, masses_)) {
  if (!std::isfinite(peak_log_)) throw ComputeError("a density on the grid is not finite");
}

Density Density::from_masses(Grid grid, std::span<const double> masses) {
  return {std::move(grid), vector_math::floored_logs(masses)};
}

const Moments& Density::moments() const {
  if (moments_) return *moments_;
  Field mass(grid_, Communicator::self());
  std::ranges::copy(masses_, mass.values().begin());
  return moments_.emplace(gaussgap::moments(mass));
}

Matrix Density::fisher_information() const {
  const Index dimension = grid_.dimension();
  const auto strides = strides_of(grid_);
  Matrix information = Matrix::Zero(dimension, dimension);
  Vector score(dimension);
  for_each_cell(grid_, [&](Index cell, const Cell& at) {
    if (masses_[cell] < 1e-14) return;
    for (Index k = 0; k < dimension; ++k) {
      const Index below = at[k] > 0 ? 1 : 0;
      const Index above = at[k] + 1 < grid_.axes[k].cells ? 1 : 0;
      const double rise = logs_[cell + above * strides[k]] - logs_[cell - below * strides[k]];
      // A cliff is a feature one cell wide, however deep it is.
      score[k] =
          std::clamp(rise / static_cast<double>(std::max<Index>(below + above, 1)), -6.0, 6.0);
    }
    for (Index k = 0; k < dimension; ++k) {
      for (Index l = 0; l < dimension; ++l)
        information(l, k) += masses_[cell] * (score[k] * score[l]);
    }
  });
  for (Index k = 0; k < dimension; ++k) {
    information.row(k) /= grid_.axes[k].spacing();
    information.col(k) /= grid_.axes[k].spacing();
  }
  return information;
}

double Density::sampling_error() const {
  const Index dimension = grid_.dimension();
  const auto strides = strides_of(grid_);
  std::vector<double> rough(dimension);
  std::vector<double> on_walls(dimension);
  for_each_cell(grid_, [&](Index cell, const Cell& at) {
    if (masses_[cell] < weightless) return;
    for (Index k = 0; k < dimension; ++k) {
      if (at[k] == 0 || at[k] + 1 == grid_.axes[k].cells) {
        on_walls[k] += masses_[cell];
        continue;
      }
      const double error =
          aliasing(logs_[cell - strides[k]] - 2 * logs_[cell] + logs_[cell + strides[k]]);
      rough[k] += masses_[cell] * error * error;
    }
  });
  const Matrix covariance = moments().covariance;
  double square = 0;
  for (Index k = 0; k < dimension; ++k) {
    const double spacing = grid_.axes[k].spacing();
    // The tail beyond a wall is taken to decay over half a standard deviation.
    const double decay = std::max(std::sqrt(covariance(k, k)) / 2, spacing);
    square += rough[k] * spacing * spacing + 2 * on_walls[k] * std::pow(decay, 3) / spacing;
  }
  return std::sqrt(square);
}

Density Density::marginal(Range axes) const {
  if (axes.size() == grid_.dimension()) return *this;
  Grid kept{{grid_.axes.begin() + axes.begin, grid_.axes.begin() + axes.end}};
  const Index inner = strides_of(grid_)[axes.end - 1];
  std::vector<double> sums(kept.size());
  for (const double* mass = masses_.data(); mass != masses_.data() + masses_.size();) {
    for (double& sum : sums) {
      sum = std::reduce(mass, mass + inner, sum);
      mass += inner;
    }
  }
  return from_masses(std::move(kept), sums);
}

}  // namespace gaussgap::continuum
