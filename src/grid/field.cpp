#include "grid/field.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/errors.hpp"
#include "grid/rows.hpp"
#include "grid/transfer.hpp"
#include "numerics/simd/fold_in_lanes.hpp"
#include "numerics/simd/vector_math.hpp"

namespace gaussgap {
namespace {

constexpr Index points_per_batch = 2048;

/// The largest of this rank's logarithms, all of which must stand for finite densities.
double checked_peak(const Field& logarithms) {
  double peak = -std::numeric_limits<double>::infinity();
  Index cell = 0;
  for (const double value : logarithms.values()) {
    if (!(value < std::numeric_limits<double>::infinity())) {
      const Matrix centre = cell_centres(logarithms.grid(), logarithms.box(), {cell, cell + 1});
      throw InputError("the density is not finite at {}", format_point(centre));
    }
    peak = std::max(peak, value);
    ++cell;
  }
  return peak;
}

}  // namespace

Field::Field(const Grid& grid, const Communicator& ranks)
    : Field(grid, ranks, Partition::bisected(Box::of(grid), ranks.size(), ranks.size())) {}

Field::Field(Grid grid, Communicator ranks, Partition partition)
    : grid_(std::move(grid)),
      ranks_(std::move(ranks)),
      partition_(std::move(partition)),
      values_(box().size()) {}

Block Field::block() const {
  const auto used = [&](const Cell& all) {
    return std::vector<Index>(all.begin(), all.begin() + grid_.dimension());
  };
  return {grid_.shape(), used(box().start), used(box().count)};
}

void Field::copy_from(std::span<const double> whole) {
  const Box all = Box::of(grid_);
  for_each_row(box(), [&](const Cell& first) {
    std::copy_n(&whole[all.offset(first)], box().row_length(), &values_[box().offset(first)]);
  });
}

std::vector<double> Field::values_on(const Box& wanted) const {
  std::vector<double> copies(wanted.size());
  Transfer(*this, {Layout::row_major(wanted)}).fetch(values_.data(), copies.data());
  return copies;
}

std::vector<double> Field::gather(int root) const {
  return values_on(ranks_.rank() == root ? Box::of(grid_) : Box{grid_.dimension()});
}

Field Field::divided(const Partition& other) const {
  Field moved(grid_, ranks_, other);
  Transfer(*this, {Layout::row_major(moved.box())}).fetch(values_.data(), moved.values_.data());
  return moved;
}

double Field::total() const { return ranks_.sum(accurate_sum(values_)); }

void Field::normalise() { vector() *= 1 / total(); }

double accurate_sum(std::span<const double> values) {
  const std::size_t count = values.size();
  if (count > 256) {
    return accurate_sum(values.first(count / 2)) + accurate_sum(values.subspan(count / 2));
  }
  return fold_in_lanes(values.data(), count, 0.0, std::plus());
}

Matrix cell_centres(const Grid& grid, Range cells) {
  return cell_centres(grid, Box::of(grid), cells);
}

Matrix cell_centres(const Grid& grid, const Box& box, Range cells) {
  Matrix points(cells.size(), grid.dimension());
  if (cells.size() == 0) return points;
  Index stride = 1;
  for (Index k = grid.dimension() - 1; k >= 0; --k) {
    const Axis& axis = grid.axes[k];
    const double spacing = axis.spacing();
    Index layer = box.start[k] + cells.begin / stride % box.count[k];
    Index left = stride - cells.begin % stride;
    for (Index row = 0; row < cells.size(); ++row) {
      points(row, k) = axis.lower + (static_cast<double>(layer) + 0.5) * spacing;
      if (--left > 0) continue;
      left = stride;
      if (++layer == box.along(k).end) layer = box.start[k];
    }
    stride *= box.count[k];
  }
  return points;
}

void evaluate(const PointFunction& function, Field& field) {
  const Index cells = field.box().size();
  for (Index first = 0; first < cells; first += points_per_batch) {
    const Range batch{first, std::min(first + points_per_batch, cells)};
    Eigen::Map<Vector> values(field.values().data() + first, batch.size());
    function(cell_centres(field.grid(), field.box(), batch), values);
  }
}

double normalise_logarithms(Field& logarithms) {
  const Communicator& ranks = logarithms.ranks();
  double peak = 0;
  ranks.agree([&] { peak = checked_peak(logarithms); });
  peak = ranks.max(peak);
  if (std::isinf(peak)) throw InputError("the density is zero at every cell centre");

  const std::span<double> values = logarithms.values();
  for (double& value : values) value -= peak;
  std::vector<double> batch;
  std::vector<double> sums;
  for (auto first = values.begin(); first != values.end(); first += std::ssize(batch)) {
    batch.assign(first, first + std::min(points_per_batch, values.end() - first));
    vector_math::exp(batch);
    sums.push_back(accurate_sum(batch));
  }
  const double log_sum = std::log(ranks.sum(accurate_sum(sums)));
  for (double& value : values) value -= log_sum;
  return peak + log_sum;
}

Field sample_logarithms(const PointFunction& log_density, const Grid& grid,
                        const Communicator& ranks) {
  Field field(grid, ranks);
  ranks.agree([&] { evaluate(log_density, field); });
  normalise_logarithms(field);
  return field;
}

Field sample(const PointFunction& log_density, const Grid& grid, const Communicator& ranks) {
  Field field = sample_logarithms(log_density, grid, ranks);
  vector_math::exp(field.values());
  return field;
}

Field sample(const Gaussian& law, const Grid& grid, const Communicator& ranks) {
  return sample([&](const PointsIn& points, VectorOut values) { values = law.log_density(points); },
                grid, ranks);
}

double l1_distance(const Field& first, const Field& second) {
  return first.ranks().sum((first.vector() - second.vector()).lpNorm<1>());
}

}  // namespace gaussgap
