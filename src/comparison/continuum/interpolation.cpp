#include "comparison/continuum/interpolation.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "numerics/simd/vector_math.hpp"

namespace gaussgap::continuum {
namespace {

constexpr Index stencil_width = 6;
/// A stencil's values along the last axis, and as many more as fill a vector register.
constexpr Index row_lanes = 8;

/// Lagrange's weights for one point of an axis; near a wall they are one-sided.
class Stencil {
 public:
  /// `position` counts cells from the first centre.
  [[gnu::always_inline]] void place(double position, Index cells) {
    count_ = std::min(stencil_width, cells);
    const Index cell = std::clamp<Index>(static_cast<Index>(position), 0, cells - 2);
    first_ = std::clamp<Index>(cell - 2, 0, cells - count_);
    left_ = cell - first_;
    fraction_ = position - static_cast<double>(cell);
    // The usual count is given as a constant, so that the loops unroll.
    if (count_ == stencil_width) {
      weigh(position - static_cast<double>(first_), stencil_width);
    } else {
      weights_ = {};
      weigh(position - static_cast<double>(first_), count_);
    }
  }

  Index first() const { return first_; }
  Index count() const { return count_; }

  /// Interpolates `lanes` adjacent lines, whose first values are at `values`. A result may bend
  /// away from the chord only about as much as the flatter end of its interval does.
  [[gnu::always_inline]] void apply(const double* values, Index stride, Index lanes,
                                    double* out) const {
    const std::array weights = weights_;
    const double fraction = fraction_;
    std::array<Index, stencil_width> rows;
    for (Index j = 0; j < stencil_width; ++j) rows[j] = std::min(j, count_ - 1) * stride;
    const double* left = values + left_ * stride;
    const double* left_middle = values + std::clamp<Index>(left_, 1, count_ - 2) * stride;
    const double* right_middle = values + std::clamp<Index>(left_ + 1, 1, count_ - 2) * stride;
    const auto bend = [stride](const double* middle) __attribute__((always_inline)) {
      return std::abs(middle[-stride] - 2 * middle[0] + middle[stride]);
    };
#pragma omp simd
    for (Index lane = 0; lane < lanes; ++lane) {
      double value = 0;
#pragma GCC unroll 6
      for (Index j = 0; j < stencil_width; ++j) value += weights[j] * values[rows[j] + lane];
      const double chord = left[lane] * (1 - fraction) + left[stride + lane] * fraction;
      const double left_bend = bend(left_middle + lane);
      const double right_bend = bend(right_middle + lane);
      const double room = std::abs(fraction * (1 - fraction)) *
                          ((left_bend < right_bend ? left_bend : right_bend) + 0.5);
      value = value < chord - room ? chord - room : value;
      out[lane] = value > chord + room ? chord + room : value;
    }
  }

 private:
  [[gnu::always_inline]] void weigh(double local, Index count) {
    constexpr std::array<double, stencil_width> inverse_factorials{1,       1,        1.0 / 2,
                                                                   1.0 / 6, 1.0 / 24, 1.0 / 120};
    double product = 1;
    for (Index j = 0; j < count; ++j) {
      weights_[j] = product * (inverse_factorials[j] * inverse_factorials[count - 1 - j]);
      product *= local - static_cast<double>(j);
    }
    product = 1;
    for (Index j = count - 1; j >= 0; --j) {
      weights_[j] *= product;
      product *= static_cast<double>(j) - local;
    }
  }

  std::array<double, stencil_width> weights_;
  Index count_;
  Index first_;
  Index left_;
  double fraction_;
};

/// Interpolates along the first `axes` axes, for the lanes of a row along the last.
template <int axes>
[[gnu::always_inline]] inline void interpolate_row(const double* values, const Stencil* stencils,
                                                   const Index* strides, double* row) {
  if constexpr (axes == 1) {
    stencils->apply(values, *strides, row_lanes, row);
  } else {
    std::array<double, stencil_width * row_lanes> rows;
    for (Index j = 0; j < stencils->count(); ++j) {
      interpolate_row<axes - 1>(values + j * *strides, stencils + 1, strides + 1,
                                &rows[j * row_lanes]);
    }
    stencils->apply(rows.data(), row_lanes, row_lanes, row);
  }
}

/// `values` must have row_lanes spare ones at its end.
GAUSSGAP_VECTORISED double interpolate(const double* values, std::span<const Axis> axes,
                                       const Index* strides, const double* position) {
  std::array<Stencil, max_grid_dimension> stencils;
  for (std::size_t k = 0; k < axes.size(); ++k) {
    stencils[k].place(position[k], axes[k].cells);
    values += stencils[k].first() * strides[k];
  }
  std::array<double, row_lanes> row;
  if (axes.size() == 2) interpolate_row<1>(values, stencils.data(), strides, row.data());
  if (axes.size() == 3) interpolate_row<2>(values, stencils.data(), strides, row.data());
  if (axes.size() == 4) interpolate_row<3>(values, stencils.data(), strides, row.data());
  double value = 0;
  stencils[axes.size() - 1].apply(axes.size() == 1 ? values : row.data(), 1, 1, &value);
  return value;
}

/// `inner` is the axis's stride.
GAUSSGAP_VECTORISED void resample_axis(std::span<const double> values, const Axis& from,
                                       const Axis& to, Index inner, double* out) {
  std::vector<Stencil> stencils(to.cells);
  for (Index i = 0; i < to.cells; ++i) {
    stencils[i].place((to.centre(i) - from.centre(0)) / from.spacing(), from.cells);
  }
  for (Index slab = 0; slab < std::ssize(values); slab += from.cells * inner) {
    for (const Stencil& stencil : stencils) {
      const double* in = &values[slab + stencil.first() * inner];
      if (inner == 1) {
        stencil.apply(in, 1, 1, out);
      } else {
        stencil.apply(in, inner, inner, out);
      }
      out += inner;
    }
  }
}

}  // namespace

std::vector<double> log_density_on(const Density& density, const Grid& grid) {
  std::vector<double> values = density.logs();
  double log_volume = 0;
  Index inner = 1;
  // The last axis is the slowest to refine, so it goes while the array is smallest.
  for (Index axis = grid.dimension() - 1; axis >= 0; --axis) {
    const Axis& from = density.grid().axes[axis];
    const Axis& to = grid.axes[axis];
    std::vector<double> refined(values.size() / from.cells * to.cells);
    resample_axis(values, from, to, inner, refined.data());
    values = std::move(refined);
    inner *= to.cells;
    log_volume += std::log(from.spacing());
  }
  for (double& value : values) value -= log_volume;
  return values;
}

Density pull_back(const Density& density, const Vector& origin, const Matrix& basis,
                  const Grid& grid) {
  const Index dimension = grid.dimension();
  const std::vector<Axis>& axes = density.grid().axes;
  std::vector<double> logs(density.logs().size() + row_lanes);
  std::ranges::copy(density.logs(), logs.begin());
  const double peak = density.peak_log();
  const auto strides = strides_of(density.grid());
  const auto centres = centres_of(grid);
  Vector start(dimension);
  Matrix steps = basis;
  for (Index k = 0; k < dimension; ++k) {
    start[k] = (origin[k] - axes[k].centre(0)) / axes[k].spacing();
    steps.row(k) /= axes[k].spacing();
  }

  std::vector<double> sampled(grid.size(), peak - 100);
  std::vector<double> position(dimension);
  for_each_cell(grid, [&](Index cell, const Cell& at) {
    Index nearest = 0;
    for (Index k = 0; k < dimension; ++k) {
      position[k] = start[k];
      for (Index l = 0; l < dimension; ++l) position[k] += steps(k, l) * centres[l][at[l]];
      const double from_wall = position[k] + 0.5;
      if (!(from_wall >= 0 && from_wall < static_cast<double>(axes[k].cells))) return;
      nearest += static_cast<Index>(from_wall) * strides[k];
    }
    sampled[cell] = logs[nearest] < peak - 28
                        ? logs[nearest]
                        : interpolate(logs.data(), axes, strides.data(), position.data());
  });
  return Density(grid, std::move(sampled));
}

}  // namespace gaussgap::continuum
