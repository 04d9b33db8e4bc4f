#pragma once

#include <span>
#include <vector>

#include "formula/graph.hpp"
#include "numerics/interval/interval.hpp"

namespace gaussgap::proof {

using formula::Graph;
using formula::Node;
using formula::NodeId;
using formula::Op;
using formula::Operand;

inline constexpr double infinity = std::numeric_limits<double>::infinity();
inline constexpr double epsilon = std::numeric_limits<double>::epsilon();

/// For a base that is not negative; 0 to a negative power is infinite.
Interval power_of_nonnegative(Interval base, double exponent);

/// The enclosure of a node that is neither a sum nor a leaf, from those of its operands.
Interval enclose(const Graph& graph, const Node& node, Interval first, Interval second);

/// Encloses some expressions over boxes. The graph must outlive it.
class Enclosure {
 public:
  /// A node, with its operands numbered by their steps.
  struct Step {
    const Node* node;
    std::vector<Operand> operands;
  };

  Enclosure(const Graph& graph, const std::vector<NodeId>& roots);

  /// Evaluates all the roots, with one interval a variable.
  void evaluate(std::span<const Interval> box);
  Interval operator[](std::size_t root) const { return values_[roots_[root]]; }
  /// The first root, of an expression in one variable.
  Interval operator()(Interval x) {
    evaluate({&x, 1});
    return (*this)[0];
  }

  const std::vector<Step>& steps() const { return steps_; }
  /// The work of one evaluation.
  double operations() const;
  /// The step of each root.
  const std::vector<int>& roots() const { return roots_; }
  /// Encloses one step over a box, given enclosures of the steps before it.
  Interval step_range(std::size_t step, std::span<const Interval> box,
                      std::span<const Interval> earlier) const;

 private:
  const Graph& graph_;
  std::vector<Step> steps_;
  std::vector<int> roots_;
  std::vector<Interval> values_;
};

}  // namespace gaussgap::proof
