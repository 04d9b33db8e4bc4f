#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "formula/proof/polynomial.hpp"

namespace gaussgap::proof {

/// The terms of a sum, with its constant and all terms up to `degree` gathered into one; the
/// operands of any other node.
std::vector<Operand> gathered_operands(Graph& graph, NodeId id, int degree);

/// The largest parts of `root` that are polynomials up to `degree`, other than constants.
std::vector<NodeId> polynomial_leaves(Graph& graph, NodeId root, int degree);

/// Copies `root` to another graph, with `replace` standing in for its polynomial_leaves().
NodeId with_leaves_replaced(Graph& graph, NodeId root, int degree, Graph& target,
                            const std::function<NodeId(NodeId)>& replace);

/// A semidefinite quadratic with an extremum: height + steepness |rows (x - vertex)|^2 on its
/// support, with rows of full rank and of norm 1.
struct Bowl {
  Matrix rows;
  Vector vertex;
  double steepness = 0;
};
std::optional<Bowl> bowl_of(const Quadratic& quadratic);

/// A node's value at a point of `support`, or 0 if that is within its rounding.
double settled_value(const Graph& graph, NodeId id, const std::vector<int>& support,
                     const Vector& point);

/// An expression that is F(rows (x - origin)) with one row (a ridge), or F(|rows (x - origin)|)
/// with an even F (radial). Here x is the variables `support`, and `rows` has norm 1.
struct Shape {
  std::vector<int> support;
  Matrix rows;
  Vector origin;
  bool radial = false;
  NodeId profile = 0;  ///< F, in the graph `line`

  /// Whether the sum of the two expressions has this shape too.
  bool matches(const Shape& other) const;
};
std::optional<Shape> shape_of(Graph& graph, NodeId root, Graph& line);

}  // namespace gaussgap::proof
