#pragma once

#include <vector>

#include "numerics/algebra/symmetric_tensor.hpp"
#include "target/regression/regression.hpp"

namespace gaussgap {

/// The parts of Hermite order 2 to `order` of a regression's whitened gradient. That of order k is
/// a tensor of order k + 1, whose slice i has the squared norm E r_i^2.
class ResidualParts {
 public:
  /// 2, or more while that is cheap; 1, which leaves no parts, if even 2 is far too dear.
  static int affordable_order(Index rows, Index dimension, double widest_spread);

  /// For each row, at least the mean square of what its series leaves of l', over its spread
  /// squared.
  static Eigen::ArrayXd rests(const WhitenedRows& block, const RowExpansions& series,
                              const Family& family);

  ResidualParts(Index dimension, int order);

  void add(const WhitenedRows& block, const RowExpansions& series);
  /// Collective.
  void sum_over(const Communicator& ranks);

  /// E r r' of these parts.
  Matrix second_moments() const;
  /// Its diagonal, at less cost.
  Vector squares() const;

 private:
  Index dimension_;
  std::vector<SymmetricTensor> parts_;
};

}  // namespace gaussgap
