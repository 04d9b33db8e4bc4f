#include "numerics/algebra/symmetric_tensor.hpp"

#include <algorithm>
#include <array>

#include "numerics/algebra/products.hpp"

namespace gaussgap {
namespace {

/// Moves to the next tuple of rising indices below `limit`, if there is one.
bool next_rising_tuple(std::vector<Index>& tuple, Index limit) {
  const auto full = std::ranges::find(tuple, limit - 1);
  if (full == tuple.begin()) return false;
  std::fill(full - 1, tuple.end(), full[-1] + 1);
  return true;
}

double distinct_orderings(std::span<const Index> rising) {
  double count = 1;
  double run = 1;
  for (std::size_t k = 1; k < rising.size(); ++k) {
    run = rising[k] == rising[k - 1] ? run + 1 : 1;
    count *= static_cast<double>(k + 1) / run;
  }
  return count;
}

}  // namespace

SymmetricTensor::SymmetricTensor(Index dimension, int order, Index stride) : dimension_(dimension) {
  std::vector<Index> shared(order - 2, 0);
  Index size = 0;
  Index passed = stride / 2;
  do {
    const bool diagonal = shared.front() == shared.back();
    if (!diagonal && ++passed % stride != 0) continue;
    slices_.push_back({shared, diagonal ? 1 : stride, size});
    size += (shared.front() + 1) * (dimension - shared.back());
  } while (next_rising_tuple(shared, dimension));
  values_.resize(size);
}

void SymmetricTensor::add_powers(const PointsIn& rows, const Eigen::Ref<const Vector>& weights) {
  // Column k has the weights times the first k shared entries; consecutive slices share most.
  const Index depth = std::ssize(slices_[0].shared);
  Matrix products(rows.rows(), depth + 1);
  products.col(0) = weights;
  Matrix scaled(rows.rows(), (dimension_ + 1) / 2);
  const std::vector<Index>* previous = nullptr;
  for (const Slice& slice : slices_) {
    Index k = 0;
    while (previous != nullptr && (*previous)[k] == slice.shared[k]) ++k;
    for (; k < depth; ++k) {
      scale_rows(rows.col(slice.shared[k]), products.col(k), products.col(k + 1));
    }
    previous = &slice.shared;

    const PointsIn firsts = rows.leftCols(slice.shared.front() + 1);
    const PointsIn lasts = rows.rightCols(dimension_ - slice.shared.back());
    Eigen::Map<Matrix> sums(&values_[slice.offset], firsts.cols(), lasts.cols());
    if (firsts.cols() < lasts.cols()) {
      scale_rows(firsts, products.col(depth), scaled.leftCols(firsts.cols()));
      add_cross_products(scaled.leftCols(firsts.cols()), lasts, sums);
    } else {
      scale_rows(lasts, products.col(depth), scaled.leftCols(lasts.cols()));
      add_cross_products(firsts, scaled.leftCols(lasts.cols()), sums);
    }
  }
}

template <class Visit>
void SymmetricTensor::for_each_entry(Visit visit) const {
  std::vector<Index> indices(slices_[0].shared.size() + 2);
  const double* value = values_.data();
  for (const Slice& slice : slices_) {
    std::ranges::copy(slice.shared, indices.begin() + 1);
    for (indices.back() = slice.shared.back(); indices.back() < dimension_; ++indices.back()) {
      for (indices[0] = 0; indices[0] <= slice.shared.front(); ++indices[0], ++value) {
        visit(indices, *value, static_cast<double>(slice.stands_for));
      }
    }
  }
}

void SymmetricTensor::for_each_square(
    const std::function<void(std::span<const Index>, double)>& visit) const {
  for_each_entry([&](std::span<const Index> indices, double value, double stands_for) {
    visit(indices, stands_for * distinct_orderings(indices) * value * value);
  });
}

Matrix SymmetricTensor::unfolded() const {
  Matrix entries(dimension_, dimension_ * dimension_);
  for_each_entry([&](std::span<const Index> indices, double value, double /*stands_for*/) {
    std::array order{indices[0], indices[1], indices[2]};
    do {
      entries(order[0], order[1] + order[2] * dimension_) = value;
    } while (std::ranges::next_permutation(order).found);
  });
  return entries;
}

Matrix SymmetricTensor::contraction() const {
  // Rising tuples are numbered by the sum over their places p of C(index + p, p + 1).
  const int others = static_cast<int>(slices_[0].shared.size()) + 1;
  Eigen::Matrix<Index, Eigen::Dynamic, Eigen::Dynamic> places(dimension_ + 1, others);
  for (int p = 0; p < others; ++p) {
    places(0, p) = 0;
    for (Index i = 1; i <= dimension_; ++i)
      places(i, p) = places(i - 1, p) + (p == 0 ? 1 : places(i, p - 1));
  }
  Matrix slices(places(dimension_, others - 1), dimension_);
  Vector orderings(slices.rows());
  for_each_entry([&](std::span<const Index> indices, double value, double /*stands_for*/) {
    Index row = 0;  // of the tuple without its index at `place`
    for (int p = 0; p < others; ++p) row += places(indices[p + 1], p);
    if (indices[0] == 0) orderings[row] = distinct_orderings(indices.subspan(1));
    for (int place = 0; place <= others; ++place) {
      slices(row, indices[place]) = value;
      if (place < others) row += places(indices[place], place) - places(indices[place + 1], place);
    }
  });
  Matrix sums = Matrix::Zero(dimension_, dimension_);
  for_blocks({0, slices.rows()}, cached_rows, [&](Index first, Index count) {
    add_weighted_squares(slices.middleRows(first, count), orderings.segment(first, count), sums);
  });
  return sums;
}

}  // namespace gaussgap
