#include "formula/graph.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <unordered_set>

#include "base/errors.hpp"

namespace gaussgap::formula {
namespace {

constexpr std::size_t most_nodes = 5'000'000;
constexpr int highest_degree = 64;

bool is_whole(double number) { return number == std::floor(number); }
bool is_even(double number) { return is_whole(number / 2); }

bool is_natural_power(const Node& node) {
  return node.op == Op::power && node.number > 0 && is_whole(node.number);
}

Positivity positivity_of_sum(const Graph& graph, const Node& node) {
  bool positive = node.number > 0;
  for (const Operand& term : node.operands) {
    if (term.weight < 0 || !graph[term.node].nonnegative()) return Positivity::unknown;
    positive = positive || graph[term.node].positive();
  }
  if (node.number < 0) return Positivity::unknown;
  return positive ? Positivity::positive : Positivity::nonnegative;
}

Positivity positivity_of(const Graph& graph, const Node& node) {
  if (node.op == Op::variable) return Positivity::unknown;
  if (node.operands.empty() || node.op == Op::sum) return positivity_of_sum(graph, node);
  const Positivity first = graph[node.first()].positivity;
  const Positivity second = graph[node.second()].positivity;
  switch (node.op) {
    case Op::product:
      return std::min(first, second);
    case Op::maximum:
      return std::max(first, second);
    case Op::log_add_exp:
      return std::max(first, second) == Positivity::unknown ? first : Positivity::positive;
    case Op::power:
      if (is_whole(node.number) && !is_even(node.number)) return first;
      return std::max(first, Positivity::nonnegative);
    case Op::exp:
    case Op::sigmoid:
    case Op::bell:
    case Op::cosh:
    case Op::erfc:
      return Positivity::positive;
    case Op::abs:
    case Op::log_cosh:
      return Positivity::nonnegative;
    case Op::log1p:
      return first;
    default:
      return Positivity::unknown;
  }
}

std::size_t hash_of(const Node& node) {
  std::size_t hash = std::hash<double>()(node.number) + static_cast<std::size_t>(node.op);
  for (const Operand& operand : node.operands) {
    hash = (hash * 1000003 + operand.node) * 1000033 + std::hash<double>()(operand.weight);
  }
  return hash;
}

}  // namespace

std::optional<int> degree_from(const Node& node,
                               const std::function<std::optional<int>(NodeId)>& degree_of) {
  if (node.op == Op::variable) return 1;
  const bool whole_power = is_natural_power(node);
  if (node.op > Op::product && !whole_power) return std::nullopt;
  double degree = 0;
  for (const Operand& operand : node.operands) {
    const std::optional<int> part = degree_of(operand.node);
    if (!part) return std::nullopt;
    degree = node.op == Op::sum ? std::max<double>(degree, *part) : degree + *part;
  }
  if (whole_power) degree *= node.number;
  return degree <= highest_degree ? std::optional(static_cast<int>(degree)) : std::nullopt;
}

NodeId Graph::intern(Node node) {
  bool finite = std::isfinite(node.number);
  for (const Operand& operand : node.operands) finite = finite && std::isfinite(operand.weight);
  if (!finite) throw InputError("a constant part of the formula is not finite");

  const std::size_t hash = hash_of(node);
  for (auto [match, end] = by_hash_.equal_range(hash); match != end; ++match) {
    const Node& known = nodes_[match->second];
    if (known.op == node.op && known.number == node.number && known.operands == node.operands) {
      return match->second;
    }
  }
  if (nodes_.size() >= most_nodes) {
    throw InputError("the formula and its derivatives need more than {} operations", most_nodes);
  }
  node.positivity = positivity_of(*this, node);
  node.degree = degree_from(node, [this](NodeId operand) { return nodes_[operand].degree; });
  for (const Operand& operand : node.operands) {
    node.depth = std::max(node.depth, nodes_[operand.node].depth + 1);
  }
  const auto id = static_cast<NodeId>(nodes_.size());
  nodes_.push_back(std::move(node));
  by_hash_.emplace(hash, id);
  return id;
}

NodeId Graph::constant(double value) { return intern({Op::constant, value + 0.0}); }

NodeId Graph::variable(int index) { return intern({Op::variable, static_cast<double>(index)}); }

Operand Graph::unscaled(NodeId id) const {
  const Node& node = nodes_[id];
  const bool multiple = node.op == Op::sum && node.operands.size() == 1 && node.number == 0;
  return multiple ? node.operands.front() : Operand{id, 1};
}

NodeId Graph::sum(const std::vector<Operand>& terms, double offset) {
  // Short inner sums are opened so that like terms cancel. Long ones stay shared, and c (x - m)
  // stays as it is because c x - c m would lose the digits of an x near m.
  constexpr std::size_t longest_opened = 8;
  const bool only_scaling = terms.size() == 1 && offset == 0;
  std::map<NodeId, double> weights;
  for (const Operand& term : terms) {
    const Operand inner = unscaled(term.node);
    const double weight = term.weight * inner.weight;
    const Node& node = nodes_[inner.node];
    const bool open = node.op == Op::sum && !only_scaling &&
                      node.operands.size() <= longest_opened &&
                      (node.number == 0 || std::abs(weight) == 1);
    if (node.op == Op::constant || open) {
      offset += weight * node.number;
      for (const Operand& part : node.operands) weights[part.node] += weight * part.weight;
    } else {
      weights[inner.node] += weight;
    }
  }
  Node node{Op::sum, offset + 0.0};
  for (const auto& [id, weight] : weights) {
    if (weight != 0) node.operands.push_back({id, weight});
  }
  if (node.operands.empty()) return constant(offset);
  if (offset == 0 && node.operands.size() == 1 && node.operands[0].weight == 1) return node.first();
  return intern(std::move(node));
}

NodeId Graph::product(NodeId first, NodeId second) {
  if (nodes_[first].op == Op::constant) return scaled(nodes_[first].number, second);
  if (nodes_[second].op == Op::constant) return scaled(nodes_[second].number, first);
  const Operand left = unscaled(first);
  const Operand right = unscaled(second);
  const auto as_power = [this](NodeId id) {
    const Node& node = nodes_[id];
    return is_natural_power(node) ? std::pair(node.first(), node.number) : std::pair(id, 1.0);
  };
  const auto [left_base, left_exponent] = as_power(left.node);
  const auto [right_base, right_exponent] = as_power(right.node);
  const auto [low, high] = std::minmax(left.node, right.node);
  return scaled(left.weight * right.weight, left_base == right_base
                                                ? power(left_base, left_exponent + right_exponent)
                                                : intern({Op::product, 0, {{low}, {high}}}));
}

NodeId Graph::power(NodeId base, double exponent) {
  const Node& node = nodes_[base];
  if (exponent == 0) return constant(1);
  if (exponent == 1) return base;
  if (node.op == Op::constant) return constant(std::pow(node.number, exponent));
  if (const Operand inner = unscaled(base); inner.weight != 1) {
    const double factor = std::pow(inner.weight, exponent);
    if (std::abs(factor) > 1e-100 && std::abs(factor) < 1e100) {
      return scaled(factor, power(inner.node, exponent));
    }
  }
  if (node.op == Op::exp) return apply(Op::exp, scaled(exponent, node.first()));
  if (node.op == Op::abs && is_even(exponent)) return power(node.first(), exponent);
  if (node.op == Op::power) {
    if (nodes_[node.first()].nonnegative() || (is_whole(node.number) && is_whole(exponent))) {
      return power(node.first(), node.number * exponent);
    }
    if (is_even(node.number)) return power(apply(Op::abs, node.first()), node.number * exponent);
  }
  return intern({Op::power, exponent, {{base}}});
}

NodeId Graph::vanishing_power(NodeId base, double exponent) {
  const Node& node = nodes_[base];
  if (exponent >= 0 || node.positive()) return power(base, exponent);
  if (node.op == Op::constant) {
    return constant(scalar_value(Op::vanishing_power, exponent, node.number, 0));
  }
  return intern({Op::vanishing_power, exponent, {{base}}});
}

NodeId Graph::join(Op op, NodeId first, NodeId second) {
  if (nodes_[first].op == Op::constant && nodes_[second].op == Op::constant) {
    return constant(scalar_value(op, 0, nodes_[first].number, nodes_[second].number));
  }
  if (first == second) return sum({{first}}, scalar_value(op, 0, 0, 0));
  return intern({op, 0, {{std::min(first, second)}, {std::max(first, second)}}});
}

NodeId Graph::apply(Op op, NodeId argument) {
  const Node& node = nodes_[argument];
  if (node.op == Op::constant) return constant(scalar_value(op, 0, node.number, 0));
  if (op == Op::log_slope && node.nonnegative()) return power(argument, -1);
  if (op == Op::abs && node.nonnegative()) return argument;
  const Operand inner = unscaled(argument);
  if ((op == Op::abs || op == Op::sign) && inner.weight != 1) {
    return scaled(scalar_value(op, 0, inner.weight, 0), apply(op, inner.node));
  }
  return intern({op, 0, {{argument}}});
}

NodeId Graph::rebuild(const Node& pattern, const std::vector<Operand>& operands) {
  switch (pattern.op) {
    case Op::constant:
    case Op::variable:
      return intern({pattern.op, pattern.number});
    case Op::sum:
      return sum(operands, pattern.number);
    case Op::product:
      return product(operands[0].node, operands[1].node);
    case Op::maximum:
    case Op::log_add_exp:
      return join(pattern.op, operands[0].node, operands[1].node);
    case Op::power:
      return power(operands[0].node, pattern.number);
    case Op::vanishing_power:
      return vanishing_power(operands[0].node, pattern.number);
    default:
      return apply(pattern.op, operands[0].node);
  }
}

NodeId Graph::import(const Graph& source, NodeId root,
                     const std::function<std::optional<NodeId>(NodeId)>& replace) {
  std::unordered_map<NodeId, NodeId> copies;
  std::vector<NodeId> pending{root};
  std::vector<NodeId> order;
  while (!pending.empty()) {
    const NodeId id = pending.back();
    pending.pop_back();
    if (!copies.emplace(id, 0).second) continue;
    if (const std::optional<NodeId> replacement = replace(id)) {
      copies[id] = *replacement;
      continue;
    }
    order.push_back(id);
    for (const Operand& operand : source[id].operands) pending.push_back(operand.node);
  }
  std::sort(order.begin(), order.end());
  for (const NodeId id : order) {
    std::vector<Operand> operands = source[id].operands;
    for (Operand& operand : operands) operand.node = copies[operand.node];
    copies[id] = rebuild(source[id], operands);
  }
  return copies[root];
}

std::vector<NodeId> Graph::reachable(const std::vector<NodeId>& roots) const {
  std::unordered_set<NodeId> seen;
  std::vector<NodeId> found;
  for (const NodeId root : roots) {
    if (seen.insert(root).second) found.push_back(root);
  }
  for (std::size_t next = 0; next < found.size(); ++next) {
    for (const Operand& operand : nodes_[found[next]].operands) {
      if (seen.insert(operand.node).second) found.push_back(operand.node);
    }
  }
  std::sort(found.begin(), found.end());
  return found;
}

std::vector<int> Graph::support(const std::vector<NodeId>& roots) const {
  std::vector<int> indices;
  for (const NodeId id : reachable(roots)) {
    if (nodes_[id].op == Op::variable) indices.push_back(static_cast<int>(nodes_[id].number));
  }
  std::sort(indices.begin(), indices.end());
  return indices;
}

bool Graph::uses(const std::vector<NodeId>& roots, Op op) const {
  const std::vector<NodeId> ids = reachable(roots);
  return std::any_of(ids.begin(), ids.end(), [&](NodeId id) { return nodes_[id].op == op; });
}

std::vector<Operand> Graph::summands(NodeId root, double* constant) const {
  std::map<NodeId, double, std::greater<>> pending{{root, 1.0}};
  std::vector<Operand> terms;
  while (!pending.empty()) {
    const auto [id, weight] = *pending.begin();
    pending.erase(pending.begin());
    const Node& node = nodes_[id];
    if (node.op == Op::sum || node.op == Op::constant) {
      if (constant != nullptr) *constant += weight * node.number;
      for (const Operand& term : node.operands) pending[term.node] += weight * term.weight;
    } else if (weight != 0) {
      terms.push_back({id, weight});
    }
  }
  std::reverse(terms.begin(), terms.end());
  return terms;
}

Expressions extract(const Graph& graph, const std::vector<NodeId>& roots,
                    const std::vector<int>& support) {
  Expressions copy;
  copy.variables = static_cast<int>(support.size());
  const auto renumber = [&](NodeId id) -> std::optional<NodeId> {
    if (graph[id].op != Op::variable) return std::nullopt;
    const auto place = std::lower_bound(support.begin(), support.end(), graph[id].number);
    return copy.graph.variable(static_cast<int>(place - support.begin()));
  };
  for (const NodeId root : roots) copy.roots.push_back(copy.graph.import(graph, root, renumber));
  return copy;
}

}  // namespace gaussgap::formula
