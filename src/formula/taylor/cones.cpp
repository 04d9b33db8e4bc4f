#include "formula/taylor/cones.hpp"

#include <cmath>

#include "formula/derivative.hpp"

namespace gaussgap {
namespace {

using formula::Node;
using formula::NodeId;
using formula::Op;
using formula::Operand;

/// |node| <= factor base^exponent.
struct Domination {
  double factor;
  double exponent;
};

class ConeRewriter {
 public:
  explicit ConeRewriter(formula::Expressions& expressions)
      : graph_(expressions.graph), variables_(expressions.variables) {}

  NodeId rewritten(NodeId id) {
    if (const auto known = copies_.find(id); known != copies_.end()) return known->second;
    std::vector<Operand> operands = graph_[id].operands;
    for (Operand& operand : operands) operand.node = rewritten(operand.node);
    std::optional<NodeId> copy;
    if (graph_[id].op == Op::product) {
      copy = times(operands[0].node, operands[1].node);
      if (!copy) copy = times(operands[1].node, operands[0].node);
    }
    return copies_[id] = copy ? *copy : graph_.rebuild(graph_[id], operands);
  }

  std::map<NodeId, double> caps;

 private:
  /// A node as a positive power of something, without regard to signs.
  std::pair<NodeId, double> as_power(NodeId id) const {
    const bool power = graph_[id].op == Op::power && graph_[id].number > 0;
    const NodeId base = power ? graph_[id].first() : id;
    return {graph_[base].op == Op::abs ? graph_[base].first() : base,
            power ? graph_[id].number : 1};
  }

  /// `base` is never negative.
  std::optional<Domination> domination(NodeId id, NodeId base) {
    const auto [root, exponent] = as_power(id);
    for (const Operand& term : graph_.summands(base)) {
      const auto [other_root, other_exponent] = as_power(term.node);
      if (other_root != root) continue;
      return Domination{std::pow(term.weight, -exponent / other_exponent),
                        exponent / other_exponent};
    }
    if (graph_[base].degree != 2) return std::nullopt;
    // A quadratic S that is never negative has (dS/dx)^2 <= 2 S d2S/dx2.
    const std::vector<NodeId> slopes = formula::gradient(graph_, base, variables_);
    for (int i = 0; i < variables_; ++i) {
      const Operand slope = graph_.unscaled(slopes[i]);
      if (slope.node != id) continue;
      const Node& bend = graph_[formula::gradient(graph_, slopes[i], variables_)[i]];
      if (bend.op != Op::constant) continue;
      return Domination{std::sqrt(2 * bend.number) / std::abs(slope.weight), 0.5};
    }
    return std::nullopt;
  }

  /// The product, with `factor` moved inwards to a negative power that it tames, if there is one.
  std::optional<NodeId> times(NodeId id, NodeId factor) {
    if (const Operand inner = graph_.unscaled(factor); inner.weight != 1) {
      const std::optional<NodeId> product = times(id, inner.node);
      return product ? std::optional(graph_.scaled(inner.weight, *product)) : std::nullopt;
    }
    if (const auto known = products_.find({id, factor}); known != products_.end()) {
      return known->second;
    }
    return products_[{id, factor}] = moved_inwards(graph_[id], factor);
  }

  std::optional<NodeId> moved_inwards(const Node& node, NodeId factor) {
    if (node.op == Op::vanishing_power) return quotient(factor, node.first(), -node.number);
    if (node.op == Op::product) {
      for (int side = 0; side < 2; ++side) {
        const std::optional<NodeId> inner = times(node.operands[side].node, factor);
        if (inner) return graph_.product(*inner, node.operands[1 - side].node);
      }
    }
    if (node.op != Op::sum) return std::nullopt;
    std::vector<Operand> terms{{factor, node.number}};
    bool tamed = false;
    for (const Operand& term : node.operands) {
      const std::optional<NodeId> inner = times(term.node, factor);
      tamed = tamed || inner;
      terms.push_back({inner ? *inner : graph_.product(term.node, factor), term.weight});
    }
    return tamed ? std::optional(graph_.sum(terms)) : std::nullopt;
  }

  std::optional<NodeId> quotient(NodeId above, NodeId base, double exponent) {
    const std::optional<Domination> known = domination(above, base);
    if (!known || !(known->exponent >= exponent - 1e-15) || !(known->factor > 0)) {
      return std::nullopt;
    }
    const double own = std::max(known->exponent, exponent);
    const NodeId bounded = graph_.product(above, graph_.vanishing_power(base, -own));
    const Operand inner = graph_.unscaled(bounded);
    caps[inner.node] = (1 + 1e-12) * known->factor / std::abs(inner.weight);
    return own - exponent < 1e-15 ? bounded
                                  : graph_.product(bounded, graph_.power(base, own - exponent));
  }

  formula::Graph& graph_;
  int variables_;
  std::map<NodeId, NodeId> copies_;
  std::map<std::pair<NodeId, NodeId>, std::optional<NodeId>> products_;
};

}  // namespace

std::map<NodeId, double> isolate_cone_slopes(formula::Expressions& expressions) {
  if (!expressions.graph.uses(expressions.roots, Op::vanishing_power)) return {};
  ConeRewriter rewriter(expressions);
  // Operands first, so that the recursion stays shallow.
  for (const NodeId id : expressions.graph.reachable(expressions.roots)) rewriter.rewritten(id);
  for (NodeId& root : expressions.roots) root = rewriter.rewritten(root);
  return std::move(rewriter.caps);
}

}  // namespace gaussgap
