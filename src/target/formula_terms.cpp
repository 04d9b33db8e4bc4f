#include "target/formula_terms.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <optional>

#include "formula/proof/geometry.hpp"
#include "formula/proof/shape.hpp"
#include "formula/proof/summands.hpp"
#include "target/formula_potential.hpp"

namespace gaussgap {
namespace {

using formula::Graph;
using formula::NodeId;
using formula::Op;
using formula::Operand;

/// An expression of the coordinates basis x, where x is the variables `support`.
PotentialTerm term_on(const Matrix& basis, const std::vector<int>& support,
                      formula::Expressions part, Index dimension) {
  Matrix projection = Matrix::Zero(basis.rows(), dimension);
  for (Index i = 0; i < basis.cols(); ++i) projection.col(support[i]) = basis.col(i);
  return {projection, std::make_shared<FormulaPotential>(Formula(std::move(part)))};
}

PotentialTerm term_on_axes(const Graph& graph, NodeId id, Index dimension) {
  const std::vector<int> support = graph.support({id});
  return term_on(Matrix::Identity(std::ssize(support), std::ssize(support)), support,
                 formula::extract(graph, {id}, support), dimension);
}

/// The largest affine parts of an expression.
struct AffineLeaves {
  std::vector<int> support;
  Matrix slopes;  ///< one row a leaf, in the variables `support`; all the axes if that is unknown
  std::map<NodeId, std::pair<Index, double>> forms = {};  ///< each leaf's row and constant

  AffineLeaves(Graph& graph, NodeId id) : support(graph.support({id})) {
    const std::vector<NodeId> leaves = proof::polynomial_leaves(graph, id, 1);
    slopes.resize(std::ssize(leaves), std::ssize(support));
    for (Index k = 0; k < slopes.rows(); ++k) {
      const std::optional<proof::Polynomial> form = proof::Polynomial::expand(graph, leaves[k]);
      if (!form) {
        slopes.setIdentity(slopes.cols(), slopes.cols());
        return;
      }
      for (Index i = 0; i < slopes.cols(); ++i) slopes(k, i) = (*form)[{support[i]}].value;
      forms[leaves[k]] = {k, (*form)[{}].value};
    }
  }
};

Index form_count(Graph& graph, NodeId id) {
  return proof::span_of_rows(AffineLeaves(graph, id).slopes).rows();
}

/// An expression as a sum, by multiplying out one sum among its factors; empty if there is none.
std::vector<Operand> opened_once(Graph& graph, NodeId id) {
  const formula::Node& node = graph[id];
  if (node.degree_at_most(1)) return {};
  if (node.op == Op::sum) return proof::gathered_operands(graph, id, 1);
  NodeId inner = node.operands.front().node;
  NodeId outer = node.operands.back().node;
  if (node.op == Op::power && (node.number == 2 || node.number == 3)) {
    outer = graph.power(inner, node.number - 1);
  } else if (node.op != Op::product) {
    return {};
  } else if (graph.support({inner}).size() < graph.support({outer}).size()) {
    std::swap(inner, outer);
  }
  std::vector<Operand> terms = opened_once(graph, inner);
  if (terms.empty() && node.op == Op::product) {
    std::swap(inner, outer);
    terms = opened_once(graph, inner);
  }
  for (Operand& term : terms) term.node = graph.product(term.node, outer);
  return terms;
}

/// Multiplies out until every term has at most `most_forms`. Nothing if that cannot be done.
std::optional<std::vector<Operand>> small_terms(Graph& graph, const Operand& whole,
                                                Index most_forms) {
  // The products of the terms' residuals take the square of their number.
  const std::size_t most_terms = 150 + 4 * graph.support({whole.node}).size();
  std::map<NodeId, double> small;
  std::vector<Operand> pending{whole};
  for (std::size_t work = 0; !pending.empty(); ++work) {
    if (small.size() > most_terms || work > 8 * most_terms) return std::nullopt;
    const Operand term = graph.unscaled(pending.back().node);
    const double weight = term.weight * pending.back().weight;
    pending.pop_back();
    if (graph[term.node].degree_at_most(1) || form_count(graph, term.node) <= most_forms) {
      small[term.node] += weight;
      continue;
    }
    const std::vector<Operand> parts = opened_once(graph, term.node);
    if (parts.empty()) return std::nullopt;
    for (const Operand& part : parts) pending.push_back({part.node, weight * part.weight});
  }
  std::vector<Operand> terms;
  terms.reserve(small.size());
  for (const auto& [node, weight] : small) terms.push_back({node, weight});
  return terms;
}

/// The log-sum-exp of two quadratics, one of which falls faster in every direction, as the other
/// plus a function of a norm. That has a route of its own in any dimension.
std::vector<Operand> with_wider_exponent_outside(Graph& graph, const Operand& term) {
  const auto exponents = proof::quadratic_exponents(graph, term.node);
  const std::vector<int> support = graph.support({term.node});
  if (!exponents || exponents->size() != 2 || support.size() < 3) return {term};
  for (const int wide : {0, 1}) {
    const NodeId lead = graph.difference((*exponents)[1 - wide], (*exponents)[wide]);
    const auto polynomial = proof::Polynomial::expand(graph, lead);
    const auto bowl = polynomial ? proof::bowl_of({*polynomial, support}) : std::nullopt;
    if (!bowl || bowl->steepness > 0) continue;
    return {{(*exponents)[wide], term.weight},
            {graph.join(Op::log_add_exp, graph.constant(0), lead), term.weight}};
  }
  return {term};
}

}  // namespace

std::vector<Operand> multiplied_out(Graph& graph, const std::vector<Operand>& terms) {
  std::vector<Operand> result;
  for (const Operand& term : terms) {
    const formula::Node& node = graph[term.node];
    std::optional<std::vector<Operand>> parts;
    // A power of a quadratic has a route of its own.
    const bool opens =
        node.op == Op::product || (node.op == Op::power && !graph[node.first()].degree_at_most(2));
    if (opens && !node.degree_at_most(2)) {
      parts = small_terms(graph, term, 3);
      if (!parts) parts = small_terms(graph, term, 4);
    }
    if (!parts) parts = {{term}};
    result.insert(result.end(), parts->begin(), parts->end());
  }
  return result;
}

PotentialTerm smallest_term(Graph& graph, NodeId id, Index dimension) {
  const AffineLeaves leaves(graph, id);
  const Matrix basis = proof::span_of_rows(leaves.slopes);
  if (basis.rows() == 0 || basis.rows() == basis.cols()) return term_on_axes(graph, id, dimension);

  formula::Expressions part{{}, {}, static_cast<int>(basis.rows())};
  part.roots = {proof::with_leaves_replaced(graph, id, 1, part.graph, [&](NodeId leaf) {
    const auto [row, offset] = leaves.forms.at(leaf);
    std::vector<Operand> terms;
    terms.reserve(part.variables);
    for (int j = 0; j < part.variables; ++j) {
      terms.push_back({part.graph.variable(j), basis.row(j).dot(leaves.slopes.row(row))});
    }
    return part.graph.sum(terms, offset);
  })};
  return term_on(basis, leaves.support, std::move(part), dimension);
}

std::vector<PotentialTerm> split_into_terms(const Formula& potential) {
  Graph graph = potential.expressions().graph;
  const Index dimension = potential.variables();
  std::vector<Operand> quadratic;
  std::vector<PotentialTerm> terms;
  std::vector<Operand> summands;
  for (const Operand& term : proof::potential_summands(graph, potential.expressions().roots[0])) {
    std::ranges::copy(with_wider_exponent_outside(graph, term), std::back_inserter(summands));
  }
  for (const Operand& summand : multiplied_out(graph, summands)) {
    if (graph[summand.node].degree_at_most(2)) {
      quadratic.push_back(summand);
    } else {
      terms.push_back(smallest_term(graph, graph.sum({summand}), dimension));
    }
  }
  if (!quadratic.empty()) terms.push_back(term_on_axes(graph, graph.sum(quadratic), dimension));
  if (terms.size() == 1 && terms.front().projection.rows() == dimension) return {};
  return terms;
}

formula::NodeId write_projected(formula::Graph& graph, const Formula& part,
                                const Matrix& projection) {
  const formula::Graph& source = part.expressions().graph;
  return graph.import(source, part.expressions().roots.front(),
                      [&](formula::NodeId id) -> std::optional<formula::NodeId> {
                        if (source[id].op != formula::Op::variable) return std::nullopt;
                        const auto row = projection.row(static_cast<Index>(source[id].number));
                        std::vector<formula::Operand> form;
                        for (int j = 0; j < row.size(); ++j) {
                          if (row[j] != 0) form.push_back({graph.variable(j), row[j]});
                        }
                        return graph.sum(form);
                      });
}

}  // namespace gaussgap
