#include "gaussian/hermite_basis.hpp"

#include <cmath>
#include <map>

namespace gaussgap {

const HermiteBasis& HermiteBasis::get(Index dimension, int order) {
  thread_local std::map<std::pair<Index, int>, HermiteBasis> cache;
  const auto found = cache.find({dimension, order});
  if (found != cache.end()) return found->second;
  return cache.emplace(std::pair(dimension, order), HermiteBasis(dimension, order)).first->second;
}

HermiteBasis::HermiteBasis(Index dimension, int order) : order_(order), entries_(order + 1) {
  std::map<std::vector<int>, Index> positions;
  Index entry_count = dimension;
  for (int n = 2; n <= order; ++n) {
    entry_count *= dimension;
    for (Index entry = 0; entry < entry_count; ++entry) {
      std::vector<int> powers(dimension);
      for (Index rest = entry, i = 0; i < n; ++i, rest /= dimension) ++powers[rest % dimension];
      const auto [position, is_new] = positions.emplace(powers, size());
      if (is_new) {
        powers_.push_back(powers);
        entry_weights_.push_back(0);
      }
      entry_weights_[position->second] += 1;
      entries_[n].push_back(position->second);
    }
  }
  for (double& weight : entry_weights_) weight = 1 / std::sqrt(weight);
}

Matrix HermiteBasis::evaluate(const PointsIn& nodes) const {
  Matrix values = Matrix::Ones(nodes.rows(), size());
  for (Index axis = 0; axis < nodes.cols(); ++axis) {
    const Matrix line = hermite_table(nodes.col(axis), order_ + 1);
    for (Index k = 0; k < size(); ++k) values.col(k).array() *= line.col(powers_[k][axis]).array();
  }
  return values;
}

Matrix HermiteBasis::tensor(const Matrix& coefficients, int order) const {
  const std::vector<Index>& entries = entries_[order];
  Matrix result(entries.size(), coefficients.cols());
  for (Index entry = 0; entry < result.rows(); ++entry) {
    result.row(entry) = entry_weights_[entries[entry]] * coefficients.row(entries[entry]);
  }
  return result;
}

Matrix hermite_table(const Vector& points, int order) {
  Matrix table = Matrix::Ones(points.size(), order);
  if (order > 1) table.col(1) = points;
  for (int k = 2; k < order; ++k) {
    table.col(k) = (points.cwiseProduct(table.col(k - 1)) - std::sqrt(k - 1) * table.col(k - 2)) *
                   (1 / std::sqrt(k));
  }
  return table;
}

}  // namespace gaussgap
