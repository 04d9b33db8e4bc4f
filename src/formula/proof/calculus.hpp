#pragma once

#include <map>
#include <unordered_map>
#include <vector>

#include "formula/proof/line_scan.hpp"
#include "formula/proof/shape.hpp"

namespace gaussgap::proof {

/// What holds of an expression everywhere, as a function of the variables `support`.
struct Bounds {
  Interval value;               ///< undefined unless the expression is known to be defined
  double steepness = infinity;  ///< of the gradient's norm
  Interval curvature;           ///< holds the Hessian's eigenvalues, kinks counting as infinite
  std::vector<int> support;
};

/// What holds of a function F of one variable.
struct Curve {
  Interval slope;
  Interval curvature;
  std::vector<Level> levels;  ///< above curvature.lo
};

class Lines;

/// Bounds expressions by the sum, product and chain rules, which include the usual rules of convex
/// composition.
class Calculus {
 public:
  /// With `lines`, ridges and radial functions get the sharper bounds of their profiles.
  explicit Calculus(Graph& graph, Lines* lines = nullptr) : graph_(graph), lines_(lines) {}

  const Bounds& operator()(NodeId id);

 private:
  Bounds of_quadratic(NodeId id);
  Bounds of_shape(const Shape& shape);
  Bounds of_sum(NodeId id);
  Bounds of_product(const Node& node);
  Bounds of_join(const Node& node);
  Bounds of_unary(const Node& node);
  /// An operand's bounds as a function of more variables.
  Bounds within(NodeId operand, const std::vector<int>& support);

  Graph& graph_;
  Lines* lines_;
  std::unordered_map<NodeId, Bounds> known_;
};

/// The functions of one variable that a proof meets, each studied once.
class Lines {
 public:
  /// The more nodes the whole formula has, the less work each function gets.
  explicit Lines(std::size_t formula_size);

  Graph& graph() { return graph_; }
  Interval range(NodeId function);
  /// Of the function whose derivative is `slope`. It may be given too, for the rules of convexity.
  const Curve& curve(NodeId slope, std::optional<NodeId> function = {});

 private:
  bool can_afford(NodeId function);

  Graph graph_;
  Calculus rules_{graph_};
  int splits_;
  double work_left_ = 5e7;  ///< in evaluations of a node
  std::map<NodeId, Interval> ranges_;
  std::map<NodeId, Curve> curves_;
};

}  // namespace gaussgap::proof
