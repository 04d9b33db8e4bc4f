#include "formula/stable.hpp"

#include <cmath>

namespace gaussgap::formula {
namespace {

std::optional<NodeId> log_of_exponential(Graph& graph, NodeId id);

std::optional<NodeId> log_of_exponential_sum(Graph& graph, const Node& node) {
  std::vector<NodeId> logs;
  std::vector<Operand> others;
  for (const Operand& term : node.operands) {
    if (const std::optional<NodeId> log = log_of_exponential(graph, term.node)) {
      logs.push_back(graph.sum({{*log}}, std::log(term.weight)));
    } else {
      others.push_back(term);
    }
  }
  if (logs.empty()) return std::nullopt;
  if (!others.empty() || node.number > 0) {
    const NodeId rest = graph.sum(others, node.number);
    if (!graph[rest].positive()) return std::nullopt;
    logs.push_back(graph.apply(Op::log, rest));
  }
  return join_all(graph, Op::log_add_exp, logs);
}

/// The logarithm of a positive node that is built from exponentials, without forming them.
std::optional<NodeId> log_of_exponential(Graph& graph, NodeId id) {
  const Node& node = graph[id];
  if (!node.positive()) return std::nullopt;
  switch (node.op) {
    case Op::exp:
      return node.first();
    case Op::cosh:
      return graph.apply(Op::log_cosh, node.first());
    case Op::sigmoid:
      return graph.scaled(
          -1, graph.join(Op::log_add_exp, graph.constant(0), graph.scaled(-1, node.first())));
    case Op::sum:
      return log_of_exponential_sum(graph, node);
    case Op::power: {
      const std::optional<NodeId> log = log_of_exponential(graph, node.first());
      return log ? std::optional(graph.scaled(node.number, *log)) : std::nullopt;
    }
    case Op::product: {
      const std::optional<NodeId> first = log_of_exponential(graph, node.first());
      const std::optional<NodeId> second = log_of_exponential(graph, node.second());
      if (!first && !second) return std::nullopt;
      return graph.sum({{first ? *first : graph.apply(Op::log, node.first())},
                        {second ? *second : graph.apply(Op::log, node.second())}});
    }
    default:
      return std::nullopt;
  }
}

/// Turns c - c sigmoid(a) into c sigmoid(-a), which does not round to 0.
NodeId without_complement(Graph& graph, NodeId id) {
  const Node& node = graph[id];
  if (node.op != Op::sum || node.operands.size() != 1) return id;
  const Node& term = graph[node.first()];
  if (term.op != Op::sigmoid || node.operands[0].weight != -node.number) return id;
  return graph.scaled(node.number, graph.apply(Op::sigmoid, graph.scaled(-1, term.first())));
}

}  // namespace

NodeId join_all(Graph& graph, Op op, std::vector<NodeId> nodes) {
  for (std::size_t next = 0; next + 1 < nodes.size(); next += 2) {
    nodes.push_back(graph.join(op, nodes[next], nodes[next + 1]));
  }
  return nodes.back();
}

NodeId stable_log(Graph& graph, NodeId argument) {
  argument = without_complement(graph, argument);
  if (const std::optional<NodeId> log = log_of_exponential(graph, argument)) return *log;
  const Operand inner = graph.unscaled(argument);
  const Node& node = graph[inner.node];
  if (node.op == Op::product) {
    for (int side = 0; side < 2; ++side) {
      if (const auto log = log_of_exponential(graph, node.operands[side].node)) {
        const NodeId other = graph.scaled(inner.weight, node.operands[1 - side].node);
        return graph.sum({{*log}, {stable_log(graph, other)}});
      }
    }
  }
  return graph.apply(Op::log, argument);
}

NodeId stable_log1p(Graph& graph, NodeId argument) {
  const NodeId shifted = without_complement(graph, graph.sum({{argument}}, 1));
  const std::optional<NodeId> log = log_of_exponential(graph, shifted);
  return log ? *log : graph.apply(Op::log1p, argument);
}

NodeId stable_exp(Graph& graph, NodeId argument) {
  // exp(a - log(exp(a) + exp(b))) is sigmoid(a - b).
  constexpr std::size_t longest_searched = 16;
  const Node& node = graph[argument];
  if (node.op == Op::sum && node.operands.size() <= longest_searched) {
    for (const Operand& term : node.operands) {
      const Node& total = graph[term.node];
      if (term.weight != -1 || total.op != Op::log_add_exp) continue;
      const NodeId share = graph.sum({{argument}, {term.node}});
      if (share != total.first() && share != total.second()) continue;
      const NodeId other = share == total.first() ? total.second() : total.first();
      return graph.apply(Op::sigmoid, graph.difference(share, other));
    }
  }
  return graph.apply(Op::exp, argument);
}

NodeId stable_power(Graph& graph, NodeId base, double exponent) {
  // A power that can undo the overflow of its base.
  if (exponent < 1) {
    if (const std::optional<NodeId> log = log_of_exponential(graph, base)) {
      return stable_exp(graph, graph.scaled(exponent, *log));
    }
  }
  return graph.power(base, exponent);
}

NodeId stable_product(Graph& graph, const std::vector<NodeId>& factors) {
  bool has_exp = false;
  for (const NodeId factor : factors) {
    has_exp = has_exp || graph[graph.unscaled(factor).node].op == Op::exp;
  }
  NodeId plain = graph.constant(1);
  std::vector<Operand> exponents;
  for (const NodeId factor : factors) {
    const Operand inner = graph.unscaled(factor);
    const Op op = graph[inner.node].op;
    const bool merges = has_exp && (op == Op::exp || op == Op::sigmoid);
    if (merges) exponents.push_back({stable_log(graph, inner.node)});
    plain = merges ? graph.scaled(inner.weight, plain) : graph.product(plain, factor);
  }
  return has_exp ? graph.product(plain, stable_exp(graph, graph.sum(exponents))) : plain;
}

}  // namespace gaussgap::formula
