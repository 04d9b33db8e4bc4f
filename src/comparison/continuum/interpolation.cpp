#include "comparison/continuum/interpolation.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace gaussgap::continuum {
namespace {

constexpr Index stencil_width = 6;

/// Lagrange's weights for one point of an axis; near a wall they are one-sided.
class Stencil {
 public:
  Stencil() = default;

  /// `position` counts cells from the first centre.
  Stencil(double position, Index cells) : count_(std::min(stencil_width, cells)) {
    const Index cell = std::clamp<Index>(static_cast<Index>(position), 0, cells - 2);
    first_ = std::clamp<Index>(cell - 2, 0, cells - count_);
    left_ = cell - first_;
    fraction_ = position - static_cast<double>(cell);
    constexpr std::array<double, stencil_width> inverse_factorials{1,       1,        1.0 / 2,
                                                                   1.0 / 6, 1.0 / 24, 1.0 / 120};
    const double local = position - static_cast<double>(first_);
    double product = 1;
    for (Index j = 0; j < count_; ++j) {
      weights_[j] = product * inverse_factorials[j] * inverse_factorials[count_ - 1 - j];
      product *= local - static_cast<double>(j);
    }
    product = 1;
    for (Index j = count_ - 1; j >= 0; --j) {
      weights_[j] *= product;
      product *= static_cast<double>(j) - local;
    }
  }

  Index first() const { return first_; }
  Index count() const { return count_; }

  /// `values` points at the stencil's first value. The result may bend away from the chord only
  /// about as much as the flatter end of its interval does.
  double operator()(const double* values, Index stride) const {
    double value = 0;
    for (Index j = 0; j < count_; ++j) value += weights_[j] * values[j * stride];
    const double chord =
        values[left_ * stride] * (1 - fraction_) + values[(left_ + 1) * stride] * fraction_;
    const auto bend = [&](Index node) {
      const double* middle = values + std::clamp<Index>(node, 1, count_ - 2) * stride;
      return std::abs(middle[-stride] - 2 * middle[0] + middle[stride]);
    };
    const double room =
        std::abs(fraction_ * (1 - fraction_)) * (std::min(bend(left_), bend(left_ + 1)) + 0.5);
    return std::clamp(value, chord - room, chord + room);
  }

 private:
  std::array<double, stencil_width> weights_{};
  Index count_ = 0;
  Index first_ = 0;
  Index left_ = 0;
  double fraction_ = 0;
};

double interpolate(const double* values, const Stencil* stencils, const Index* strides,
                   Index axes) {
  const double* first = values + stencils->first() * *strides;
  if (axes == 1) return (*stencils)(first, *strides);
  std::array<double, stencil_width> line{};
  for (Index j = 0; j < stencils->count(); ++j) {
    line[j] = interpolate(first + j * *strides, stencils + 1, strides + 1, axes - 1);
  }
  return (*stencils)(line.data(), 1);
}

}  // namespace

std::vector<double> log_density_on(const Density& density, const Grid& grid) {
  std::vector<double> values = density.logs();
  double log_volume = 0;
  Index outer = 1;
  for (Index axis = 0; axis < grid.dimension(); ++axis) {
    const Axis& from = density.grid().axes[axis];
    const Axis& to = grid.axes[axis];
    const Index inner = std::ssize(values) / (outer * from.cells);
    std::vector<double> refined(outer * to.cells * inner);
    for (Index i = 0; i < to.cells; ++i) {
      const Stencil stencil((to.centre(i) - from.centre(0)) / from.spacing(), from.cells);
      for (Index slab = 0; slab < outer; ++slab) {
        const double* in = &values[(slab * from.cells + stencil.first()) * inner];
        double* out = &refined[(slab * to.cells + i) * inner];
        for (Index j = 0; j < inner; ++j) out[j] = stencil(in + j, inner);
      }
    }
    values = std::move(refined);
    outer *= to.cells;
    log_volume += std::log(from.spacing());
  }
  for (double& value : values) value -= log_volume;
  return values;
}

Density pull_back(const Density& density, const Vector& origin, const Matrix& basis,
                  const Grid& grid) {
  const Index dimension = grid.dimension();
  const std::vector<Axis>& axes = density.grid().axes;
  const std::vector<double>& logs = density.logs();
  const double peak = *std::max_element(logs.begin(), logs.end());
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
  std::vector<Stencil> stencils(dimension);
  for_each_cell(grid, [&](Index cell, const Cell& at) {
    Index nearest = 0;
    for (Index k = 0; k < dimension; ++k) {
      position[k] = start[k];
      for (Index l = 0; l < dimension; ++l) position[k] += steps(k, l) * centres[l][at[l]];
      const double from_wall = position[k] + 0.5;
      if (!(from_wall >= 0 && from_wall < static_cast<double>(axes[k].cells))) return;
      nearest += static_cast<Index>(from_wall) * strides[k];
    }
    if (logs[nearest] < peak - 28) {
      sampled[cell] = logs[nearest];
      return;
    }
    for (Index k = 0; k < dimension; ++k) stencils[k] = Stencil(position[k], axes[k].cells);
    sampled[cell] = interpolate(logs.data(), stencils.data(), strides.data(), dimension);
  });
  return Density(grid, std::move(sampled));
}

}  // namespace gaussgap::continuum
