#include "particles/cloud.hpp"

#include <algorithm>

#include "gaussian/quadrature/quadrature_rules.hpp"
#include "numerics/algebra/products.hpp"
#include "variational/whitened_target.hpp"

namespace gaussgap {
namespace {

using RowMajorMatrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

/// Small enough to stay in the cache and to give a small cloud to several ranks. In many dimensions
/// the products with a block matter more than the cache.
Index particles_in_a_block(Index count, Index dimension) {
  const Index wanted = dimension < 128 ? std::min({Index{512}, count / 8, 8192 / dimension})
                                       : std::clamp<Index>(count / 8, 64, 256);
  return (std::max<Index>(0, wanted - 1) / particle_alignment + 1) * particle_alignment;
}

}  // namespace

Cloud::Cloud(const Gaussian& law, Index count, std::uint64_t seed, Communicator ranks)
    : ranks_(std::move(ranks)),
      count_(count),
      block_size_(particles_in_a_block(count, law.dimension())) {
  const Range blocks = ranks_.share((count + block_size_ - 1) / block_size_);
  owned_ = {std::min(count, blocks.begin * block_size_), std::min(count, blocks.end * block_size_)};
  positions_.resize(owned_.size(), law.dimension());

  const RandomStream stream(seed, RandomStream::Use::start);
  const Matrix factor = smooth_factor(law).transpose();
  Matrix normals;
  for_each_block([&](Index row, Index rows) {
    normals.resize(rows, dimension());
    stream.normals(0, owned_.begin + row, normals);
    multiply_rows(normals, factor, positions_.middleRows(row, rows));
  });
  positions_.rowwise() += law.mean().transpose();
}

void Cloud::for_each_block(const std::function<void(Index, Index)>& visit) const {
  for_blocks({0, owned_.size()}, block_size_, visit);
}

Block Cloud::block() const {
  return {{count_, dimension()}, {owned_.begin, 0}, {owned_.size(), dimension()}};
}

std::vector<double> Cloud::row_major() const {
  std::vector<double> values(positions_.size());
  Eigen::Map<RowMajorMatrix>(values.data(), positions_.rows(), dimension()) = positions_;
  return values;
}

Moments Cloud::moments() const {
  Moments moments{positions_.colwise().sum(), Matrix::Zero(dimension(), dimension())};
  ranks_.sum_in_place(as_span(moments.mean));
  moments.mean /= static_cast<double>(count_);
  const Vector weights = Vector::Constant(cached_rows, 1 / static_cast<double>(count_ - 1));
  Matrix centred;
  for_blocks({0, owned_.size()}, cached_rows, [&](Index row, Index rows) {
    centred = positions_.middleRows(row, rows).rowwise() - moments.mean.transpose();
    add_weighted_squares(centred, weights.head(rows), moments.covariance);
  });
  ranks_.sum_in_place(as_span(moments.covariance));
  return moments;
}

Matrix Cloud::gather() const { return stack_rows(positions_, ranks_); }

void Cloud::persist(State& state) {
  std::vector<double> values = row_major();
  state.keep("positions", values, block());
  positions_ = Eigen::Map<RowMajorMatrix>(values.data(), positions_.rows(), dimension());
}

Index first_lost_row(const PointsIn& positions) {
  if (positions.cwiseAbs().sum() < farthest_particle) return -1;
  for (Index row = 0; row < positions.rows(); ++row) {
    if (!(positions.row(row).array().abs() < farthest_particle).all()) return row;
  }
  return -1;
}

std::string describe_particle(const PointsIn& positions, Index row) {
  return format_point(positions.row(row).transpose(), 6);
}

}  // namespace gaussgap
