#include "formula/proof/shape.hpp"

#include <map>
#include <unordered_map>
#include <unordered_set>

#include "formula/proof/geometry.hpp"

namespace gaussgap::proof {
namespace {

std::optional<Shape> ridge_of(Graph& graph, NodeId root, const std::vector<int>& support,
                              Graph& line) {
  struct Form {
    double slope;
    double zero;
  };
  std::map<NodeId, Form> forms;
  Vector direction;
  Interval zeros{infinity, -infinity};
  for (const NodeId leaf : polynomial_leaves(graph, root, 1)) {
    const std::optional<Polynomial> form = Polynomial::expand(graph, leaf);
    if (!form || form->degree() != 1) return std::nullopt;
    Vector slopes(std::ssize(support));
    for (Index i = 0; i < slopes.size(); ++i) slopes(i) = (*form)[{support[i]}].value;
    if (forms.empty()) direction = (slopes(0) < 0 ? -1 : 1) * slopes / slopes.norm();
    const double slope = slopes.dot(direction);
    if (!alike(slopes, slope * direction)) return std::nullopt;
    const double zero = -(*form)[{}].value / slope;
    forms[leaf] = {slope, zero};
    zeros = {std::min(zeros.lo, zero), std::max(zeros.hi, zero)};
  }
  if (!zeros.finite()) return std::nullopt;
  // With the origin among the zeros, nothing cancels when F is multiplied out.
  const double origin = zeros.middle();
  const NodeId profile = with_leaves_replaced(graph, root, 1, line, [&](NodeId leaf) {
    const Form& form = forms.at(leaf);
    const double shift = origin - form.zero;
    const bool centred = std::abs(shift) <= 4 * epsilon * std::abs(origin);
    return line.scaled(form.slope, line.sum({{line.variable(0)}}, centred ? 0 : shift));
  });
  return Shape{support, direction.transpose(), origin * direction, false, profile};
}

std::optional<Shape> radial_of(Graph& graph, NodeId root, const std::vector<int>& support,
                               Graph& line) {
  std::map<NodeId, double> ratios;
  std::optional<Quadratic> first;
  for (const NodeId leaf : polynomial_leaves(graph, root, 2)) {
    const std::optional<Polynomial> polynomial = Polynomial::expand(graph, leaf);
    if (!polynomial || polynomial->degree() != 2) return std::nullopt;
    const Quadratic quadratic(*polynomial, support);
    if (!first) first = quadratic;
    const double ratio = quadratic.hessian.trace() / first->hessian.trace();
    if (!alike(quadratic.hessian, ratio * first->hessian) ||
        !alike(quadratic.linear, ratio * first->linear)) {
      return std::nullopt;
    }
    ratios[leaf] = ratio;
  }
  const std::optional<Bowl> bowl = first ? bowl_of(*first) : std::nullopt;
  if (!bowl) return std::nullopt;
  const NodeId profile = with_leaves_replaced(graph, root, 2, line, [&](NodeId leaf) {
    return line.sum({{line.power(line.variable(0), 2), ratios.at(leaf) * bowl->steepness}},
                    settled_value(graph, leaf, support, bowl->vertex));
  });
  return Shape{support, bowl->rows, bowl->vertex, true, profile};
}

}  // namespace

std::vector<Operand> gathered_operands(Graph& graph, NodeId id, int degree) {
  const Node& node = graph[id];
  if (node.op != Op::sum) return node.operands;
  std::vector<Operand> low;
  std::vector<Operand> others;
  for (const Operand& term : node.operands) {
    (graph[term.node].degree_at_most(degree) ? low : others).push_back(term);
  }
  others.push_back({graph.sum(low, node.number)});
  return others;
}

std::vector<NodeId> polynomial_leaves(Graph& graph, NodeId root, int degree) {
  std::vector<NodeId> leaves;
  std::unordered_set<NodeId> seen;
  std::vector<NodeId> pending{root};
  while (!pending.empty()) {
    const NodeId id = pending.back();
    pending.pop_back();
    if (!seen.insert(id).second || graph[id].op == Op::constant) continue;
    if (graph[id].degree_at_most(degree)) {
      leaves.push_back(id);
      continue;
    }
    for (const Operand& part : gathered_operands(graph, id, degree)) pending.push_back(part.node);
  }
  return leaves;
}

NodeId with_leaves_replaced(Graph& graph, NodeId root, int degree, Graph& target,
                            const std::function<NodeId(NodeId)>& replace) {
  std::unordered_map<NodeId, NodeId> copies;
  const std::function<NodeId(NodeId)> copy = [&](NodeId id) {
    if (const auto known = copies.find(id); known != copies.end()) return known->second;
    const Node& node = graph[id];
    if (node.op == Op::constant) return target.constant(node.number);
    if (node.degree_at_most(degree)) return copies[id] = replace(id);
    std::vector<Operand> operands = gathered_operands(graph, id, degree);
    for (Operand& operand : operands) operand.node = copy(operand.node);
    return copies[id] = node.op == Op::sum ? target.sum(operands) : target.rebuild(node, operands);
  };
  return copy(root);
}

std::optional<Bowl> bowl_of(const Quadratic& quadratic) {
  const Index size = quadratic.linear.size();
  const double sign = quadratic.hessian.trace() < 0 ? -1 : 1;
  const Vector diagonal = sign * quadratic.hessian.diagonal();
  if (!(diagonal.minCoeff() > 0)) return std::nullopt;
  // With a unit diagonal, the rank does not depend on the units of the axes.
  const Vector units = diagonal.cwiseSqrt();
  const Matrix scaled = sign * quadratic.hessian.cwiseQuotient(units * units.transpose());
  if (!scaled.allFinite()) return std::nullopt;
  const SymmetricEigen modes =
      scaled.isDiagonal(0) ? SymmetricEigen{Vector::Ones(size), Matrix::Identity(size, size)}
                           : symmetric_eigen(scaled);
  const double rounding = 8 * epsilon * static_cast<double>(size) * modes.values(size - 1);
  if (modes.values(0) < -rounding) return std::nullopt;
  const Index rank = (modes.values.array() > rounding).count();

  const Matrix axes = modes.vectors.rightCols(rank);
  const Vector values = modes.values.tail(rank);
  const Vector pull = -sign * quadratic.linear.cwiseQuotient(units);
  const Vector along = axes.transpose() * pull;
  if ((pull - axes * along).norm() > rounding * pull.norm()) return std::nullopt;
  const double norm = spectrum(quadratic.hessian).magnitude();
  Bowl bowl{(values / norm).cwiseSqrt().asDiagonal() * axes.transpose() * units.asDiagonal(),
            (axes * along.cwiseQuotient(values)).cwiseQuotient(units), sign * norm / 2};
  if (scaled.isDiagonal(0)) bowl.vertex = -sign * quadratic.linear.cwiseQuotient(diagonal);
  return bowl;
}

double settled_value(const Graph& graph, NodeId id, const std::vector<int>& support,
                     const Vector& point) {
  std::vector<Interval> exact(support.back() + 1);
  std::vector<Interval> blurred = exact;
  for (std::size_t i = 0; i < support.size(); ++i) {
    exact[support[i]] = Interval::point(point(static_cast<Index>(i)));
    blurred[support[i]] = Interval::around(point(static_cast<Index>(i)), 16 * epsilon);
  }
  Enclosure enclosure(graph, {id});
  enclosure.evaluate(blurred);
  if (enclosure[0].holds(0)) return 0;
  enclosure.evaluate(exact);
  return enclosure[0].middle();
}

bool Shape::matches(const Shape& other) const {
  return support == other.support && radial == other.radial && alike(rows, other.rows) &&
         (!radial || alike(origin, other.origin));
}

std::optional<Shape> shape_of(Graph& graph, NodeId root, Graph& line) {
  const std::vector<int> support = graph.support({root});
  if (support.empty()) return std::nullopt;
  std::optional<Shape> ridge = ridge_of(graph, root, support, line);
  return ridge ? ridge : radial_of(graph, root, support, line);
}

}  // namespace gaussgap::proof
