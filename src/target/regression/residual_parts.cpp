#include "target/regression/residual_parts.hpp"

#include <algorithm>
#include <cmath>

namespace gaussgap {

int ResidualParts::affordable_order(Index rows, Index dimension, double widest_spread) {
  // A flow asks hundreds of times. Past both limits, the order 2 would take nearly all of its time.
  constexpr Index widest_always_summed = 40;
  constexpr double most_terms = 1e9;
  if (dimension > widest_always_summed &&
      static_cast<double>(rows) * SymmetricTensor::entries(dimension, 3) > most_terms) {
    return 1;
  }
  const double budget = std::clamp(1e6 / static_cast<double>(rows), 60.0, 1000.0);
  int order = 2;
  // Tensors of all orders up to k hold as many entries as one of order k in one more dimension.
  while (order < sufficient_row_order(widest_spread) &&
         SymmetricTensor::entries(dimension + 1, order + 2) <= budget) {
    ++order;
  }
  return order;
}

Eigen::ArrayXd ResidualParts::rests(const WhitenedRows& block, const RowExpansions& series,
                                    const Family& family) {
  const auto from_curvature = series.curvature_rest.array() / double(series.curvature.cols() + 1);
  return (block.spreads.array() > family.cancelling_spread)
      .select(series.slope_rest.array().min(from_curvature), from_curvature)
      .max(0);
}

ResidualParts::ResidualParts(Index dimension, int order) : dimension_(dimension) {
  for (int k = 2; k <= order; ++k) parts_.emplace_back(dimension, k + 1);
}

void ResidualParts::add(const WhitenedRows& block, const RowExpansions& series) {
  const Vector scales = block.weights.cwiseProduct(block.spreads.cwiseAbs2());
  for (Index k = 1; k <= std::ssize(parts_); ++k) {
    const Vector weights = series.curvature.col(k).cwiseProduct(scales) / std::sqrt(k + 1);
    parts_[k - 1].add_powers(block.directions, weights);
  }
}

void ResidualParts::sum_over(const Communicator& ranks) {
  for (SymmetricTensor& part : parts_) part.sum_over(ranks);
}

Matrix ResidualParts::second_moments() const {
  Matrix sum = Matrix::Zero(dimension_, dimension_);
  for (const SymmetricTensor& part : parts_) sum += part.contraction();
  return sum;
}

Vector ResidualParts::squares() const {
  Vector sum = Vector::Zero(dimension_);
  for (const SymmetricTensor& part : parts_) {
    part.for_each_square([&](std::span<const Index> indices, double square) {
      for (const Index i : indices) sum[i] += square / static_cast<double>(indices.size());
    });
  }
  return sum;
}

}  // namespace gaussgap
