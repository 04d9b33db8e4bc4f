#include "formula/functions.hpp"

#include <map>
#include <numbers>

#include "base/errors.hpp"
#include "formula/stable.hpp"

namespace gaussgap::formula {
namespace {

using Arguments = std::vector<NodeId>;

struct Definition {
  std::size_t arguments;
  bool or_more;
  std::function<NodeId(Graph&, const Arguments&)> build;
};

Definition of_one(NodeId (*build)(Graph&, NodeId)) {
  return {1, false, [build](Graph& graph, const Arguments& x) { return build(graph, x[0]); }};
}

Definition elementary(Op op) {
  return {1, false, [op](Graph& graph, const Arguments& x) { return graph.apply(op, x[0]); }};
}

Definition joined(Op op, double sign) {
  return {2, true, [op, sign](Graph& graph, Arguments arguments) {
            for (NodeId& argument : arguments) argument = graph.scaled(sign, argument);
            return graph.scaled(sign, join_all(graph, op, std::move(arguments)));
          }};
}

NodeId square_root(Graph& graph, NodeId x) { return stable_power(graph, x, 0.5); }

NodeId tangent(Graph& graph, NodeId x) {
  return graph.product(graph.apply(Op::sin, x), graph.power(graph.apply(Op::cos, x), -1));
}

NodeId arc_cosine(Graph& graph, NodeId x) {
  return graph.sum({{graph.apply(Op::asin, x), -1}}, std::numbers::pi / 2);
}

NodeId area_cosh(Graph& graph, NodeId x) {
  const NodeId root = square_root(graph, graph.sum({{graph.power(x, 2)}}, -1));
  return graph.apply(Op::log, graph.sum({{x}, {root}}));
}

NodeId area_tanh(Graph& graph, NodeId x) {
  return graph.sum(
      {{graph.apply(Op::log1p, x), 0.5}, {graph.apply(Op::log1p, graph.scaled(-1, x)), -0.5}});
}

NodeId softplus(Graph& graph, NodeId x) {
  return graph.join(Op::log_add_exp, graph.constant(0), x);
}

NodeId log_base_2(Graph& graph, NodeId x) {
  return graph.scaled(std::numbers::log2e, stable_log(graph, x));
}

NodeId log_base_10(Graph& graph, NodeId x) {
  return graph.scaled(std::numbers::log10e, stable_log(graph, x));
}

NodeId euclidean_norm(Graph& graph, const Arguments& arguments) {
  std::vector<Operand> squares;
  for (const NodeId argument : arguments) squares.push_back({graph.power(argument, 2)});
  return square_root(graph, graph.sum(squares));
}

NodeId power_of_pair(Graph& graph, const Arguments& x) { return general_power(graph, x[0], x[1]); }

const std::map<std::string, Definition>& definitions() {
  static const std::map<std::string, Definition> table{
      {"abs", elementary(Op::abs)},
      {"acos", of_one(arc_cosine)},
      {"acosh", of_one(area_cosh)},
      {"asin", elementary(Op::asin)},
      {"asinh", elementary(Op::asinh)},
      {"atan", elementary(Op::atan)},
      {"atanh", of_one(area_tanh)},
      {"cos", elementary(Op::cos)},
      {"cosh", elementary(Op::cosh)},
      {"erf", elementary(Op::erf)},
      {"erfc", elementary(Op::erfc)},
      {"exp", of_one(stable_exp)},
      {"expm1", elementary(Op::expm1)},
      {"hypot", {2, true, euclidean_norm}},
      {"log", of_one(stable_log)},
      {"log10", of_one(log_base_10)},
      {"log1p", of_one(stable_log1p)},
      {"log2", of_one(log_base_2)},
      {"logsumexp", joined(Op::log_add_exp, 1)},
      {"max", joined(Op::maximum, 1)},
      {"min", joined(Op::maximum, -1)},
      {"pow", {2, false, power_of_pair}},
      {"sigmoid", elementary(Op::sigmoid)},
      {"sign", elementary(Op::sign)},
      {"sin", elementary(Op::sin)},
      {"sinh", elementary(Op::sinh)},
      {"softplus", of_one(softplus)},
      {"sqrt", of_one(square_root)},
      {"tan", of_one(tangent)},
      {"tanh", elementary(Op::tanh)},
  };
  return table;
}

}  // namespace

NodeId general_power(Graph& graph, NodeId base, NodeId exponent) {
  if (graph[exponent].op == Op::constant) return stable_power(graph, base, graph[exponent].number);
  return stable_exp(graph, graph.product(exponent, stable_log(graph, base)));
}

std::vector<std::string> function_names() {
  std::vector<std::string> names;
  for (const auto& entry : definitions()) names.push_back(entry.first);
  return names;
}

NodeId call_function(Graph& graph, const std::string& name, const Arguments& arguments) {
  const Definition& definition = definitions().at(name);
  const std::size_t given = arguments.size();
  if (given < definition.arguments || (given > definition.arguments && !definition.or_more)) {
    throw InputError("{} takes {}{} argument{}, not {}", name,
                     definition.or_more ? "at least " : "", definition.arguments,
                     definition.arguments == 1 ? "" : "s", given);
  }
  return definition.build(graph, arguments);
}

}  // namespace gaussgap::formula
