#include "formula/derivative.hpp"

#include <cmath>
#include <map>
#include <numbers>
#include <stdexcept>

namespace gaussgap::formula {
namespace {

NodeId power_slope(Graph& graph, const Node& node) {
  const NodeId base = node.first();
  const bool vanishes =
      node.op == Op::vanishing_power || (node.number > 0 && graph[base].nonnegative());
  return graph.scaled(node.number, vanishes ? graph.vanishing_power(base, node.number - 1)
                                            : graph.power(base, node.number - 1));
}

/// The derivative of a unary node in its argument.
NodeId unary_slope(Graph& graph, NodeId id) {
  const Node& node = graph[id];
  const NodeId x = node.first();
  const auto one_plus_square = [&](double sign) {
    return graph.sum({{graph.power(x, 2), sign}}, 1);
  };
  switch (node.op) {
    case Op::power:
    case Op::vanishing_power:
      return power_slope(graph, node);
    case Op::log_slope:
      return graph.scaled(-1, graph.power(id, 2));
    case Op::exp:
    case Op::expm1:
      return graph.apply(Op::exp, x);
    case Op::log:
      return graph.apply(Op::log_slope, x);
    case Op::log1p:
      return graph.apply(Op::log_slope, graph.sum({{x}}, 1));
    case Op::sigmoid:
      return graph.apply(Op::bell, x);
    case Op::bell:
      return graph.product(id, graph.apply(Op::tanh, graph.scaled(-0.5, x)));
    case Op::log_cosh:
      return graph.apply(Op::tanh, x);
    case Op::sin:
      return graph.apply(Op::cos, x);
    case Op::cos:
      return graph.scaled(-1, graph.apply(Op::sin, x));
    case Op::sinh:
      return graph.apply(Op::cosh, x);
    case Op::cosh:
      return graph.apply(Op::sinh, x);
    case Op::tanh:
      return graph.scaled(4, graph.apply(Op::bell, graph.scaled(2, x)));
    case Op::asin:
      return graph.power(one_plus_square(-1), -0.5);
    case Op::atan:
      return graph.power(one_plus_square(1), -1);
    case Op::asinh:
      return graph.power(one_plus_square(1), -0.5);
    case Op::erf:
    case Op::erfc:
      return graph.scaled((node.op == Op::erf ? 2 : -2) * std::numbers::inv_sqrtpi,
                          graph.apply(Op::exp, graph.scaled(-1, graph.power(x, 2))));
    case Op::abs:
      return graph.apply(Op::sign, x);
    case Op::sign:
      return graph.scaled(2, graph.apply(Op::impulse, x));
    case Op::impulse:
      // Unbounded in both directions.
      return graph.difference(id, graph.apply(Op::impulse, graph.scaled(-1, x)));
    default:
      throw std::logic_error("not a unary operation");
  }
}

/// The a of max(a, 0)^p with p > 1. Its derivative needs no step, whose own derivative would be an
/// impulse in a function that has a continuous slope.
std::optional<NodeId> hinge_argument(const Graph& graph, const Node& node) {
  if (node.op != Op::power || node.number <= 1) return std::nullopt;
  const Node& base = graph[node.first()];
  if (base.op != Op::maximum) return std::nullopt;
  for (int side = 0; side < 2; ++side) {
    const Node& other = graph[base.operands[1 - side].node];
    if (other.op == Op::constant && other.number == 0) return base.operands[side].node;
  }
  return std::nullopt;
}

/// The share of a maximum's or log_add_exp's derivative that goes to the operand that leads the
/// other by `lead`.
NodeId share_of_join(Graph& graph, Op op, NodeId lead) {
  if (op == Op::log_add_exp) return graph.apply(Op::sigmoid, lead);
  return graph.sum({{graph.apply(Op::sign, lead), 0.5}}, 0.5);
}

/// The derivatives that are not plainly 0, by the node of their variable.
std::map<NodeId, NodeId> sweep_back(Graph& graph, NodeId root) {
  std::map<NodeId, NodeId> partials;
  std::map<NodeId, std::vector<Operand>, std::greater<>> pending{{root, {{graph.constant(1)}}}};
  while (!pending.empty()) {
    const NodeId id = pending.begin()->first;
    const NodeId adjoint = graph.sum(pending.begin()->second);
    pending.erase(pending.begin());
    const Node& node = graph[id];
    const auto pass = [&](NodeId operand, NodeId slope) {
      if (graph[operand].op != Op::constant) {
        pending[operand].push_back({graph.product(adjoint, slope)});
      }
    };
    switch (node.op) {
      case Op::constant:
        break;
      case Op::variable:
        partials[id] = adjoint;
        break;
      case Op::sum:
        if (node.degree == 2 && graph[adjoint].op != Op::constant) {
          // Its terms cancel near its vertex, which they must do before they are multiplied.
          for (const auto& [variable, slope] : sweep_back(graph, id)) pass(variable, slope);
          break;
        }
        for (const Operand& term : node.operands) {
          pending[term.node].push_back({adjoint, term.weight});
        }
        break;
      case Op::product:
        pass(node.first(), node.second());
        pass(node.second(), node.first());
        break;
      case Op::maximum:
      case Op::log_add_exp: {
        const NodeId lead = graph.difference(node.first(), node.second());
        pass(node.first(), share_of_join(graph, node.op, lead));
        pass(node.second(), share_of_join(graph, node.op, graph.scaled(-1, lead)));
        break;
      }
      default:
        pass(hinge_argument(graph, node).value_or(node.first()), unary_slope(graph, id));
    }
  }
  return partials;
}

}  // namespace

std::vector<NodeId> gradient(Graph& graph, NodeId root, int count) {
  std::vector<NodeId> partials(count, graph.constant(0));
  for (const auto& [variable, partial] : sweep_back(graph, root)) {
    const auto index = static_cast<int>(graph[variable].number);
    if (index < count) partials[index] = partial;
  }
  return partials;
}

}  // namespace gaussgap::formula
