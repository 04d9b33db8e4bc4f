#pragma once

#include <vector>

#include "formula/graph.hpp"
#include "formula/instruction.hpp"
#include "numerics/algebra/linear_algebra.hpp"

namespace gaussgap::formula {

/// Expressions compiled to array operations, which run on blocks of points that stay in cache.
class Program {
 public:
  Program(const Graph& graph, const std::vector<NodeId>& roots, int variables);

  /// `points` is n x variables, and `values` has one column a root.
  void run(const PointsIn& points, MatrixOut values) const;

 private:
  void assign_registers();

  /// Slots below `variables_` are the points' columns, and the rest are registers.
  std::vector<Instruction> instructions_;
  int variables_;
  int registers_ = 0;
};

}  // namespace gaussgap::formula
