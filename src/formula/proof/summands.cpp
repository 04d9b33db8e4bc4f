#include "formula/proof/summands.hpp"

#include "formula/proof/geometry.hpp"
#include "formula/proof/shape.hpp"
#include "formula/stable.hpp"

namespace gaussgap::proof {
namespace {

std::optional<NodeId> with_shared_quadratic_outside(Graph& graph, NodeId id) {
  const std::optional<std::vector<NodeId>> exponents = quadratic_exponents(graph, id);
  if (!exponents) return std::nullopt;
  const std::vector<int> support = graph.support({id});
  std::optional<Quadratic> shared;
  for (const NodeId exponent : *exponents) {
    const std::optional<Polynomial> polynomial = Polynomial::expand(graph, exponent);
    if (!polynomial || polynomial->degree() != 2) return std::nullopt;
    const Quadratic quadratic(*polynomial, support);
    if (shared && !alike(shared->hessian, quadratic.hessian)) return std::nullopt;
    if (!shared) shared = quadratic;
  }

  // The differences are read off at the first vertex: their coefficients, multiplied out, would
  // cancel for narrow modes far from 0.
  const Index size = std::ssize(support);
  const std::optional<Bowl> bowl = bowl_of(*shared);
  const Vector vertex = bowl ? bowl->vertex : Vector::Zero(size);
  const Formula written(formula::extract(graph, *exponents, support));
  const Vector heights = values_at(written, vertex);
  const Vector slopes = values_at(written.jacobian(size), vertex);
  std::vector<NodeId> forms;
  for (Index k = 0; k < heights.size(); ++k) {
    std::vector<Operand> terms;
    for (Index i = 0; i < size; ++i) {
      terms.push_back({graph.sum({{graph.variable(support[i])}}, -vertex(i)),
                       slopes(k * size + i) - slopes(i)});
    }
    forms.push_back(graph.sum(terms, heights(k) - heights(0)));
  }
  return graph.sum({{exponents->front()}, {formula::join_all(graph, Op::log_add_exp, forms)}});
}

}  // namespace

std::optional<std::vector<NodeId>> quadratic_exponents(const Graph& graph, NodeId id) {
  if (graph[id].op != Op::log_add_exp) return std::nullopt;
  std::vector<NodeId> exponents;
  std::vector<NodeId> pending{id};
  while (!pending.empty()) {
    const Node& node = graph[pending.back()];
    if (node.degree_at_most(2)) exponents.push_back(pending.back());
    pending.pop_back();
    if (node.degree_at_most(2)) continue;
    if (node.op != Op::log_add_exp) return std::nullopt;
    pending.insert(pending.end(), {node.second(), node.first()});
  }
  return exponents;
}

std::vector<Operand> potential_summands(Graph& graph, NodeId root) {
  std::vector<Operand> terms = graph.summands(root);
  for (Operand& term : terms) {
    term.node = with_shared_quadratic_outside(graph, term.node).value_or(term.node);
  }
  return graph.summands(graph.sum(terms));
}

Vector values_at(const Formula& formula, const Vector& point) {
  Matrix values(1, formula.outputs());
  formula.evaluate(Eigen::Map<const Matrix>(point.data(), 1, point.size()), values);
  return values.transpose();
}

Formula local_jacobian(const Graph& graph, const std::vector<NodeId>& roots,
                       const std::vector<int>& support) {
  return Formula(formula::extract(graph, roots, support)).jacobian(std::ssize(support));
}

}  // namespace gaussgap::proof
