#include "formula/proof/potential_rules.hpp"

#include <set>

#include "formula/derivative.hpp"
#include "formula/proof/assemble.hpp"
#include "formula/proof/prove.hpp"
#include "formula/proof/quartic.hpp"
#include "formula/proof/summands.hpp"
#include "formula/proof/valleys.hpp"

namespace gaussgap::proof {
namespace {

/// Takes from `terms` the polynomials above degree 2 that are linked to `seed` by their variables.
std::vector<Operand> take_linked(const Graph& graph, NodeId seed, std::vector<Operand>& terms) {
  const std::vector<int> first = graph.support({seed});
  std::set<int> variables(first.begin(), first.end());
  std::vector<Operand> taken;
  const auto take = [&](const Operand& term) {
    if (!graph[term.node].degree || graph[term.node].degree_at_most(2)) return false;
    const std::vector<int> support = graph.support({term.node});
    if (std::ranges::none_of(support, [&](int i) { return variables.contains(i); })) return false;
    variables.insert(support.begin(), support.end());
    taken.push_back(term);
    return true;
  };
  while (std::erase_if(terms, take) > 0) {
  }
  return taken;
}

std::function<Ball(const Vector&)> gradient_at(const Graph& graph, NodeId id,
                                               const std::vector<int>& support) {
  return [gradient = local_jacobian(graph, {id}, support)](const Vector& x) {
    return Ball{values_at(gradient, x)};
  };
}

}  // namespace

/// Rewrites polynomials that were multiplied out, such as x^4 + 2 x^2 y^2 + y^4, as powers, and
/// moves other quartics that couple their variables to the field.
std::vector<Operand> PotentialRules::without_coupled_polynomials(std::vector<Operand> terms,
                                                                 Decomposition& field) {
  std::vector<Operand> rewritten;
  std::set<NodeId> settled;
  for (const Operand& term : std::vector(terms)) {
    const Node& node = graph_[term.node];
    if (!node.degree || node.degree_at_most(2) || settled.contains(term.node) ||
        shape_of(graph_, term.node, lines_.graph())) {
      continue;
    }
    const std::vector<Operand> linked = take_linked(graph_, term.node, terms);
    for (const Operand& member : linked) settled.insert(member.node);
    const NodeId whole = graph_.sum(linked);
    const std::optional<Polynomial> polynomial = Polynomial::expand(graph_, whole);
    const auto powers = polynomial ? as_powers_of_quadratic(graph_, *polynomial) : std::nullopt;
    auto quartic = polynomial && !powers ? quartic_piece(graph_, whole, *polynomial) : std::nullopt;
    if (quartic) {
      field.pieces.push_back(std::move(*quartic));
    } else {
      rewritten.push_back({powers.value_or(whole)});
    }
  }
  terms.insert(terms.end(), rewritten.begin(), rewritten.end());
  return graph_.summands(graph_.sum(terms));
}

bool PotentialRules::add_quadratic(const Operand& term, Decomposition& field) const {
  if (!graph_[term.node].degree_at_most(2)) return false;
  const std::optional<Polynomial> polynomial = Polynomial::expand(graph_, term.node);
  if (!polynomial) return false;
  for (const auto& [monomial, coefficient] : polynomial->terms()) {
    const double value = term.weight * coefficient.value;
    if (monomial.size() == 1) field.offset(monomial[0]) += value;
    if (monomial.size() == 2) {
      field.linear(monomial[0], monomial[1]) += value;
      field.linear(monomial[1], monomial[0]) += value;
    }
  }
  return true;
}

std::optional<Piece> PotentialRules::log_sum_exp_piece(const Operand& term) {
  const std::optional<std::vector<NodeId>> exponents = quadratic_exponents(graph_, term.node);
  if (!exponents) return std::nullopt;
  const auto is_affine = [this](NodeId id) { return graph_[id].degree_at_most(1); };
  const bool affine = std::ranges::all_of(*exponents, is_affine);
  // Two affine forms make a ridge.
  if (affine ? exponents->size() == 2 : term.weight > 0) return std::nullopt;

  const std::vector<int> support = graph_.support({term.node});
  const Index size = std::ssize(support);
  const auto slopes = [size, all = local_jacobian(graph_, *exponents, support)](const Vector& x) {
    const Vector entries = values_at(all, x);
    return Matrix(
        Eigen::Map<const Matrix>(entries.data(), size, entries.size() / size).transpose());
  };
  if (affine) {
    Piece piece = softmax_piece(support, slopes(Vector::Zero(size)), term.weight);
    piece.at = gradient_at(graph_, graph_.sum({term}), support);
    return piece;
  }
  std::vector<Matrix> hessians;
  for (const NodeId exponent : *exponents) {
    const std::optional<Polynomial> polynomial = Polynomial::expand(graph_, exponent);
    if (!polynomial) return std::nullopt;
    hessians.emplace_back(-Quadratic(*polynomial, support).hessian);
  }
  return blend_piece(
      support, hessians, [slopes](const Vector& x) { return Matrix(-slopes(x)); }, -term.weight);
}

// If the term is U(x, s(x)) with a convex U, its Hessian is at least the sum of dU/ds_k hess s_k.
double PotentialRules::least_curvature_in_valleys(NodeId id) {
  const StraightenedPotential straightened(graph_, id, graph_.support({id}).back() + 1);
  if (straightened.recoveries().empty()) return -infinity;
  const Bounds& bounds = calculus_(straightened.root());
  if (!(bounds.curvature.lo >= 0)) return -infinity;
  return (-bounds.steepness * Interval::around(straightened.bend(), 64 * epsilon)).or_anything().lo;
}

Piece PotentialRules::general_piece(const Operand& term) {
  const NodeId id = graph_.sum({term});
  Bounds bounds = calculus_(id);
  if (bounds.curvature.lo == -infinity) bounds.curvature.lo = least_curvature_in_valleys(id);
  Piece piece = bounded_piece(bounds);
  piece.at = gradient_at(graph_, id, piece.support);
  return piece;
}

void PotentialRules::add_groups(const std::vector<Group>& groups, Decomposition& field) {
  for (const Group& group : groups) {
    const std::optional<Shape> shape = shape_of(graph_, graph_.sum(group.terms), lines_.graph());
    if (shape) {
      const NodeId slope = formula::derivative(lines_.graph(), shape->profile);
      field.pieces.push_back(line_piece(*shape, slope, shape->profile, lines_));
    } else {
      for (const Operand& term : group.terms) field.pieces.push_back(general_piece(term));
    }
  }
}

std::vector<Decomposition> PotentialRules::decompose(NodeId root, Decomposition field) {
  const auto join = [](std::vector<Group>& groups, const Shape& shape, const Operand& term) {
    const auto match = std::ranges::find_if(
        groups, [&](const Group& group) { return group.shape.matches(shape); });
    (match == groups.end() ? groups.emplace_back(Group{shape, {}}) : *match).terms.push_back(term);
  };
  std::vector<Group> polynomials;
  std::vector<Group> singles;
  std::vector<Group> together;
  std::vector<Piece> special;
  for (const Operand& term : without_coupled_polynomials(potential_summands(graph_, root), field)) {
    if (add_quadratic(term, field)) continue;
    std::optional<Piece> own = log_sum_exp_piece(term);
    const std::optional<Shape> shape = shape_of(graph_, term.node, lines_.graph());
    if (!shape) {
      field.pieces.push_back(own ? std::move(*own) : general_piece(term));
      continue;
    }
    join(together, *shape, term);
    if (own) {
      special.push_back(std::move(*own));
    } else if (lines_.graph()[shape->profile].degree) {
      join(polynomials, *shape, term);
    } else {
      singles.push_back({*shape, {term}});
    }
  }
  const bool differ = !special.empty() || together.size() < polynomials.size() + singles.size();
  std::vector<Decomposition> ways(differ ? 2 : 1, field);
  add_groups(together, ways.front());
  if (differ) {
    add_groups(polynomials, ways.back());
    add_groups(singles, ways.back());
    ways.back().pieces.insert(ways.back().pieces.end(), special.begin(), special.end());
  }
  return ways;
}

Constants prove_potential(const Formula& potential, const std::optional<Vector>& center) {
  Graph graph = potential.expressions().graph;
  const NodeId root = potential.expressions().roots.front();
  Lines lines(graph.reachable({root}).size());
  return unless_overflowing([&] {
    const Decomposition nothing(potential.variables());
    return assemble(PotentialRules(graph, lines).decompose(root, nothing), center);
  });
}

}  // namespace gaussgap::proof
