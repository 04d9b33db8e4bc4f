#include "target/formula_terms.hpp"

#include "target/formula_potential.hpp"
#include "target/proof/geometry.hpp"
#include "target/proof/shape.hpp"
#include "target/proof/summands.hpp"

namespace gaussgap {
namespace {

/// An expression of the coordinates basis x, where x is the variables `support`.
PotentialTerm term_on(const Matrix& basis, const std::vector<int>& support,
                      formula::Expressions part, Index dimension) {
  Matrix projection = Matrix::Zero(basis.rows(), dimension);
  for (Index i = 0; i < basis.cols(); ++i) projection.col(support[i]) = basis.col(i);
  return {projection, std::make_shared<FormulaPotential>(Formula(std::move(part)))};
}

PotentialTerm term_on_axes(const formula::Graph& graph, formula::NodeId id, Index dimension) {
  const std::vector<int> support = graph.support({id});
  return term_on(Matrix::Identity(std::ssize(support), std::ssize(support)), support,
                 formula::extract(graph, {id}, support), dimension);
}

/// Uses the span of the expression's affine forms if that is smaller than that of its variables.
PotentialTerm smallest_term(formula::Graph& graph, formula::NodeId id, Index dimension) {
  const std::vector<int> support = graph.support({id});
  const std::vector<formula::NodeId> leaves = proof::polynomial_leaves(graph, id, 1);
  Matrix slopes(std::ssize(leaves), std::ssize(support));
  std::map<formula::NodeId, std::pair<Index, double>> forms;
  for (Index k = 0; k < slopes.rows(); ++k) {
    const std::optional<proof::Polynomial> form = proof::Polynomial::expand(graph, leaves[k]);
    if (!form) return term_on_axes(graph, id, dimension);
    for (Index i = 0; i < slopes.cols(); ++i) slopes(k, i) = (*form)[{support[i]}].value;
    forms[leaves[k]] = {k, (*form)[{}].value};
  }
  const Matrix basis = proof::span_of_rows(slopes);
  if (basis.rows() == 0 || basis.rows() == basis.cols()) return term_on_axes(graph, id, dimension);

  formula::Expressions part{{}, {}, static_cast<int>(basis.rows())};
  part.roots = {proof::with_leaves_replaced(graph, id, 1, part.graph, [&](formula::NodeId leaf) {
    const auto [row, offset] = forms.at(leaf);
    std::vector<formula::Operand> terms;
    terms.reserve(part.variables);
    for (int j = 0; j < part.variables; ++j) {
      terms.push_back({part.graph.variable(j), basis.row(j).dot(slopes.row(row))});
    }
    return part.graph.sum(terms, offset);
  })};
  return term_on(basis, support, std::move(part), dimension);
}

}  // namespace

std::vector<PotentialTerm> split_into_terms(const Formula& potential) {
  formula::Graph graph = potential.expressions().graph;
  const Index dimension = potential.variables();
  std::vector<formula::Operand> quadratic;
  std::vector<PotentialTerm> terms;
  for (const formula::Operand& summand :
       proof::potential_summands(graph, potential.expressions().roots.front())) {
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

}  // namespace gaussgap
