#include "target/transitions.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "formula/proof/shape.hpp"

namespace gaussgap {
namespace {

using formula::Graph;
using formula::NodeId;
using formula::Op;

/// Beyond this an exponential is lost in the rounding of its own peak.
constexpr double flat_exponent = 40;
/// A higher power of a function, such as cos(t)^1000, has narrow peaks.
constexpr double highest_gentle_power = 16;

/// Moves evenly across a Gaussian bump whose exponent is `u`.
double exponential_phase(double u) {
  return std::copysign(2 * (std::sqrt(1 + std::min(std::abs(u), flat_exponent)) - 1), u);
}

/// Adds `weight` times an affine node to `slopes`, and returns that multiple of its constant.
double add_form(const Graph& graph, NodeId id, double weight, VectorOut slopes) {
  const formula::Node& node = graph[id];
  if (node.op == Op::variable) {
    slopes[static_cast<Index>(node.number)] += weight;
    return 0;
  }
  double offset = weight * node.number;
  for (const formula::Operand& term : node.operands) {
    offset += add_form(graph, term.node, weight * term.weight, slopes);
  }
  return offset;
}

/// A semidefinite quadratic in a few variables as a sum of squares, which intervals enclose without
/// loss. Any other node stays as it is.
NodeId completed_square(Graph& graph, NodeId id) {
  constexpr std::size_t most_variables = 8;
  const std::vector<int> support = graph.support({id});
  if (graph[id].degree != 2 || support.size() > most_variables) return id;
  const std::optional<proof::Polynomial> polynomial = proof::Polynomial::expand(graph, id);
  if (!polynomial || polynomial->degree() != 2) return id;
  const std::optional<proof::Bowl> bowl = proof::bowl_of({*polynomial, support});
  if (!bowl) return id;
  std::vector<formula::Operand> squares;
  for (Index row = 0; row < bowl->rows.rows(); ++row) {
    std::vector<formula::Operand> form;
    for (Index i = 0; i < bowl->rows.cols(); ++i) {
      form.push_back({graph.variable(support[i]), bowl->rows(row, i)});
    }
    const double offset = -bowl->rows.row(row).dot(bowl->vertex);
    squares.push_back({graph.power(graph.sum(form, offset), 2), bowl->steepness});
  }
  return graph.sum(squares, proof::settled_value(graph, id, support, bowl->vertex));
}

/// Whether two expressions are multiples of each other, but for a constant.
bool run_alongside(const Graph& graph, NodeId first, NodeId second) {
  const std::vector<formula::Operand> own = graph.summands(first);
  const std::vector<formula::Operand> other = graph.summands(second);
  return std::ranges::equal(own, other, [&](const auto& left, const auto& right) {
    const double ratio = left.weight * other[0].weight / (right.weight * own[0].weight);
    return left.node == right.node && std::abs(ratio - 1) < 0.1;
  });
}

}  // namespace

std::optional<Transitions::Function> Transitions::function_of(Graph& graph, NodeId id) {
  const formula::Node& node = graph[id];
  switch (node.op) {
    case Op::maximum:
      return Function{Kind::kink, graph.difference(node.first(), node.second())};
    case Op::abs:
    case Op::sign:
      return Function{Kind::kink, node.first()};
    case Op::log_add_exp:
      return Function{Kind::soft_kink, graph.difference(node.first(), node.second())};
    case Op::exp:
    case Op::expm1:
    case Op::sigmoid:
    case Op::bell:
    case Op::log_cosh:
    case Op::tanh:
    case Op::erf:
    case Op::erfc:
      return Function{Kind::exponential, node.first()};
    case Op::atan:
    case Op::asinh:
      return Function{Kind::algebraic, node.first()};
    case Op::sin:
    case Op::cos:
      return Function{Kind::wave, node.first()};
    case Op::log_slope:
      return Function{Kind::power, node.first(), -1};
    case Op::power:
      // Roots and their slopes are felt from afar.
      if (node.degree || (node.number >= -0.5 && node.number <= highest_gentle_power)) break;
      return Function{Kind::power, node.first(), node.number};
    default:
      break;
  }
  return std::nullopt;
}

Transitions::Transitions(const std::vector<const Formula*>& formulas,
                         const std::function<bool(const Candidate&)>& wanted) {
  Graph graph;
  std::vector<NodeId> roots;
  Index variables = 0;
  for (const Formula* formula : formulas) {
    if (formula == nullptr) continue;
    variables = formula->variables();
    const formula::Expressions& written = formula->expressions();
    std::map<NodeId, NodeId> copies;
    for (const NodeId id : written.graph.reachable(written.roots)) {
      std::vector<formula::Operand> operands = written.graph[id].operands;
      for (formula::Operand& operand : operands) operand.node = copies[operand.node];
      copies[id] = graph.rebuild(written.graph[id], operands);
    }
    for (const NodeId root : written.roots) roots.push_back(copies[root]);
  }
  for (const NodeId id : graph.reachable(roots)) {
    std::optional<Function> function = function_of(graph, id);
    if (!function) continue;
    if (function->kind == Kind::kink) function->argument = graph.unscaled(function->argument).node;
    if (std::find(functions_.begin(), functions_.end(), *function) != functions_.end()) continue;
    const Candidate candidate{function->kind == Kind::wave, graph.support({function->argument})};
    if (!candidate.support.empty() && wanted(candidate)) functions_.push_back(*function);
  }
  std::map<NodeId, NodeId> squares;
  for (Function& function : functions_) {
    function.argument =
        proof::with_leaves_replaced(graph, function.argument, 2, graph, [&](NodeId leaf) {
          if (!squares.contains(leaf)) squares[leaf] = completed_square(graph, leaf);
          return squares[leaf];
        });
    // The peak of 1 / (w^2 + x^2) then has the phase 0, whatever w is.
    const formula::Node& base = graph[function.argument];
    if (function.exponent < 0 && base.op == Op::sum && base.number > 1e-100) {
      function.argument = graph.scaled(1 / base.number, function.argument);
    }
  }
  graph_ = std::make_shared<const Graph>(std::move(graph));
  write_in_forms(variables);
}

bool Transitions::is_lone_bend(std::size_t k) const {
  const auto bends = [](const Function& function) {
    return function.kind == Kind::kink || function.kind == Kind::soft_kink;
  };
  const Function& own = functions_[k];
  return bends(own) && std::ranges::none_of(functions_, [&](const Function& other) {
           return &other != &own && bends(other) &&
                  run_alongside(*graph_, own.argument, other.argument);
         });
}

Transitions Transitions::only(std::size_t k) const {
  Transitions one;
  one.graph_ = graph_;
  one.functions_ = {functions_[k]};
  one.write_in_forms(slopes_.cols());
  return one;
}

void Transitions::write_in_forms(Index variables) {
  const Graph& graph = *graph_;
  arguments_ = std::make_unique<Graph>();
  std::map<NodeId, int> forms;
  const auto as_variable = [&](NodeId id) -> std::optional<NodeId> {
    if (graph[id].degree != 1) return std::nullopt;
    return arguments_->variable(forms.emplace(id, forms.size()).first->second);
  };
  std::vector<NodeId> roots;
  roots.reserve(functions_.size());
  for (const Function& function : functions_) {
    roots.push_back(arguments_->import(graph, function.argument, as_variable));
  }
  enclosure_ = std::make_unique<proof::Enclosure>(*arguments_, roots);
  Matrix columns = Matrix::Zero(variables, std::ssize(forms));
  offsets_.resize(columns.cols());
  for (const auto& [id, k] : forms) offsets_[k] = add_form(graph, id, 1, columns.col(k));
  slopes_ = columns.transpose();
  box_.resize(forms.size());
}

Interval Transitions::phase(const Function& function, Interval argument) {
  // What makes an argument undefined is a function within it, which has a phase of its own.
  if (!argument.defined()) return Interval::point(0);
  const auto [lo, hi] = argument;
  switch (function.kind) {
    case Kind::exponential:
    case Kind::soft_kink:
      return {exponential_phase(lo), exponential_phase(hi)};
    case Kind::algebraic:
      return {exponential_phase(std::asinh(lo)), exponential_phase(std::asinh(hi))};
    case Kind::power: {
      const double order = std::abs(function.exponent);
      return {exponential_phase(order * std::log(std::max({lo, -hi, 0.0}))),
              exponential_phase(order * std::log(argument.magnitude()))};
    }
    case Kind::wave:
      return argument;
    case Kind::kink:
      break;
  }
  return {lo < 0 || hi <= 0 ? -leap : leap, hi > 0 ? leap : -leap};
}

void Transitions::enclose(const Vector& centres, const Vector& radii, Phases& phases) const {
  for (Index k = 0; k < centres.size(); ++k) {
    box_[k] = {centres[k] - radii[k], centres[k] + radii[k]};
  }
  enclosure_->evaluate(box_);
  phases.resize(functions_.size());
  for (std::size_t k = 0; k < phases.size(); ++k)
    phases[k] = phase(functions_[k], (*enclosure_)[k]);
}

double widest(const Transitions::Phases& phases) {
  double width = 0;
  for (const Interval phase : phases) width = std::max(width, phase.width());
  return width;
}

}  // namespace gaussgap
