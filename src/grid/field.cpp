#include "grid/field.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "base/errors.hpp"
#include "numerics/simd/fold_in_lanes.hpp"
#include "numerics/simd/vector_math.hpp"

namespace gaussgap {
namespace {

constexpr Index points_per_batch = 2048;

std::vector<Index> even_cuts(Index planes, const Communicator& ranks) {
  std::vector<Index> cuts{0};
  for (int rank = 0; rank < ranks.size(); ++rank) cuts.push_back(ranks.share(planes, rank).end);
  return cuts;
}

/// Each rank's number of cells and its first cell, as MPI counts them.
struct Shares {
  std::vector<int> counts;
  std::vector<int> offsets;
};

Shares shares_of(const Field& field) {
  Shares shares;
  for (int rank = 0; rank < field.ranks().size(); ++rank) {
    const Index first = field.cuts()[rank] * field.plane_size();
    shares.offsets.push_back(message_count(first));
    shares.counts.push_back(message_count(field.cuts()[rank + 1] * field.plane_size() - first));
  }
  return shares;
}

/// The largest of this rank's logarithms, all of which must stand for finite densities.
double checked_peak(const Field& logarithms) {
  double peak = -std::numeric_limits<double>::infinity();
  Index cell = logarithms.cells().begin;
  for (const double value : logarithms.values()) {
    if (!(value < std::numeric_limits<double>::infinity())) {
      const Matrix centre = cell_centres(logarithms.grid(), {cell, cell + 1});
      throw InputError("the density is not finite at {}", format_point(centre));
    }
    peak = std::max(peak, value);
    ++cell;
  }
  return peak;
}

}  // namespace

Field::Field(const Grid& grid, const Communicator& ranks)
    : Field(grid, ranks, even_cuts(grid.axes[0].cells, ranks)) {}

Field::Field(Grid grid, Communicator ranks, std::vector<Index> cuts)
    : grid_(std::move(grid)),
      ranks_(std::move(ranks)),
      cuts_(std::move(cuts)),
      plane_size_(grid_.size() / grid_.axes[0].cells),
      values_(cells().size()) {}

Block Field::block() const {
  Block block{grid_.shape(), std::vector<Index>(grid_.axes.size()), grid_.shape()};
  block.start[0] = planes().begin;
  block.count[0] = planes().size();
  return block;
}

int Field::owner(Index plane) const {
  return static_cast<int>(std::upper_bound(cuts_.begin(), cuts_.end(), plane) - cuts_.begin()) - 1;
}

std::vector<double> Field::gather(int root) const {
  const Shares shares = shares_of(*this);
  std::vector<double> whole(ranks_.rank() == root ? grid_.size() : 0);
  MPI_Gatherv(values_.data(), shares.counts[ranks_.rank()], MPI_DOUBLE, whole.data(),
              shares.counts.data(), shares.offsets.data(), MPI_DOUBLE, root, ranks_.get());
  return whole;
}

void Field::scatter(std::span<const double> whole, int root) {
  const Shares shares = shares_of(*this);
  MPI_Scatterv(whole.data(), shares.counts.data(), shares.offsets.data(), MPI_DOUBLE,
               values_.data(), shares.counts[ranks_.rank()], MPI_DOUBLE, root, ranks_.get());
}

std::vector<double> Field::adjacent_planes() const {
  std::vector<double> copies(2 * plane_size_);
  const int count = message_count(plane_size_);
  if (values_.empty()) return copies;
  const Axis& axis = grid_.axes[0];
  const auto rank_of = [&](Index plane) {
    const bool past_wall = (plane < 0 || plane >= axis.cells) && !axis.periodic();
    return past_wall ? MPI_PROC_NULL : owner((plane + axis.cells) % axis.cells);
  };
  const int below = rank_of(planes().begin - 1);
  const int above = rank_of(planes().end);
  MPI_Sendrecv(values_.data() + values_.size() - count, count, MPI_DOUBLE, above, 0, copies.data(),
               count, MPI_DOUBLE, below, 0, ranks_.get(), MPI_STATUS_IGNORE);
  MPI_Sendrecv(values_.data(), count, MPI_DOUBLE, below, 1, copies.data() + count, count,
               MPI_DOUBLE, above, 1, ranks_.get(), MPI_STATUS_IGNORE);
  return copies;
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
  Matrix points(cells.size(), grid.dimension());
  Index stride = 1;
  for (Index k = grid.dimension() - 1; k >= 0; --k) {
    const Axis& axis = grid.axes[k];
    const double spacing = axis.spacing();
    Index layer = cells.begin / stride % axis.cells;
    Index left = stride - cells.begin % stride;
    for (Index row = 0; row < cells.size(); ++row) {
      points(row, k) = axis.lower + (static_cast<double>(layer) + 0.5) * spacing;
      if (--left > 0) continue;
      left = stride;
      if (++layer == axis.cells) layer = 0;
    }
    stride *= axis.cells;
  }
  return points;
}

void evaluate(const PointFunction& function, Field& field) {
  const Range cells = field.cells();
  for (Index first = cells.begin; first < cells.end; first += points_per_batch) {
    const Range batch{first, std::min(first + points_per_batch, cells.end)};
    Eigen::Map<Vector> values(field.values().data() + (first - cells.begin), batch.size());
    function(cell_centres(field.grid(), batch), values);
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
