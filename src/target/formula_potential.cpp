#include "target/formula_potential.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/errors.hpp"
#include "formula/derivative.hpp"
#include "formula/graph.hpp"
#include "formula/proof/prove.hpp"
#include "formula/proof/suspects.hpp"
#include "target/formula_terms.hpp"

namespace gaussgap {
namespace {

using formula::NodeId;
using formula::Op;

/// The derivatives of a gradient, with the upper triangle serving for both.
Formula symmetric_jacobian(const Formula& gradient) {
  formula::Expressions hessian = gradient.expressions();
  const int dimension = hessian.variables;
  hessian.roots.resize(static_cast<std::size_t>(dimension) * dimension);
  for (int i = 0; i < dimension; ++i) {
    const auto row = formula::gradient(hessian.graph, gradient.expressions().roots[i], dimension);
    for (int j = i; j < dimension; ++j) {
      hessian.roots[i * dimension + j] = hessian.roots[j * dimension + i] = row[j];
    }
  }
  return Formula(std::move(hessian));
}

bool bends_sharply(const formula::Graph& graph, const formula::Node& node) {
  if (node.op == Op::power) {
    return node.number != std::floor(node.number) && !graph[node.first()].positive();
  }
  return node.op == Op::abs || node.op == Op::maximum || node.op == Op::sign ||
         node.op == Op::vanishing_power;
}

}  // namespace

FormulaPotential::FormulaPotential(const std::string& text, Index dimension,
                                   const std::map<std::string, double>& parameters)
    : FormulaPotential(Formula(text, {coordinate_symbols(dimension), parameters})) {}

FormulaPotential::FormulaPotential(Formula formula)
    : value_(std::move(formula)),
      gradient_(value_.jacobian(value_.variables())),
      regularity_(regularity_of(gradient_, value_.variables())) {}

void FormulaPotential::value(const PointsIn& points, VectorOut values) const {
  value_.evaluate(points, Eigen::Map<Matrix>(values.data(), values.size(), 1));
}

void FormulaPotential::gradient(const PointsIn& points, MatrixOut gradients) const {
  gradient_.evaluate(points, gradients);
}

void FormulaPotential::hessian(const PointsIn& points, MatrixOut hessians) const {
  if (!hessian_) hessian_ = symmetric_jacobian(gradient_);
  hessian_->evaluate(points, hessians);
}

void FormulaPotential::value_and_gradient(const PointsIn& points, VectorOut values,
                                          MatrixOut gradients) const {
  if (!value_and_gradient_) {
    // The gradient's graph extends the value's, so the value's root is valid in it.
    formula::Expressions both = gradient_.expressions();
    both.roots.push_back(value_.expressions().roots.front());
    value_and_gradient_.emplace(std::move(both));
  }
  Matrix both(points.rows(), dimension() + 1);
  value_and_gradient_->evaluate(points, both);
  gradients = both.leftCols(dimension());
  values = both.col(dimension());
}

const Constants& FormulaPotential::constants() const {
  if (!constants_) constants_ = proof::prove_potential(value_);
  return *constants_;
}

std::vector<PotentialTerm> FormulaPotential::terms() const { return split_into_terms(value_); }

std::optional<Expectations> FormulaPotential::expectations(const Gaussian& law,
                                                           const ExpectationRequest& request,
                                                           const Communicator& /*ranks*/) const {
  // In few dimensions an exact rule is as quick.
  if (dimension() <= 3 || regularity_.degree.value_or(0) < 3) return std::nullopt;
  if (!radial_) radial_.emplace(RadialPolynomial::find(value_));
  if (!*radial_) return std::nullopt;
  return (*radial_)->expectations(law, request.residual);
}

void FormulaPotential::declare(const Declared& declared) {
  constants_ = with_declared(proof::prove_potential(value_, declared.center), declared,
                             [this] { return proof::formula_suspect(gradient_); });
}

Formula descent_formula(const Formula& potential, Index dimension) {
  formula::Expressions drift = potential.expressions();
  drift.variables = static_cast<int>(dimension) + 1;
  drift.roots = formula::gradient(drift.graph, drift.roots.front(), static_cast<int>(dimension));
  for (NodeId& root : drift.roots) root = drift.graph.scaled(-1, root);
  return Formula(std::move(drift));
}

void require_continuous(const Formula& potential) {
  const formula::Expressions& written = potential.expressions();
  if (written.graph.uses(written.roots, Op::sign)) {
    throw InputError("sign() can make V jump, which no gradient shows; use abs, min or max");
  }
  if (const std::optional<Vector> place = proof::find_jump(potential)) {
    throw InputError("V jumps at x = ({:g}), which no gradient shows",
                     fmt::join(as_span(*place), ", "));
  }
}

Regularity regularity_of(const Formula& field, Index axes) {
  const formula::Graph& graph = field.expressions().graph;
  Regularity regularity{.degree = 0};
  // Only the nodes that depend on the axes have an entry.
  std::unordered_map<NodeId, std::optional<int>> degrees;
  for (const NodeId id : graph.reachable(field.expressions().roots)) {
    const formula::Node& node = graph[id];
    bool varies = node.op == Op::variable && node.number < static_cast<double>(axes);
    for (const formula::Operand& operand : node.operands) {
      varies = varies || degrees.contains(operand.node);
    }
    if (!varies) continue;
    const std::optional<int> degree = formula::degree_from(
        node, [&](NodeId operand) { return degrees.contains(operand) ? degrees[operand] : 0; });
    degrees[id] = degree;
    regularity.kinks = regularity.kinks || bends_sharply(graph, node);
    regularity.degree =
        regularity.degree && degree ? std::max(regularity.degree, degree) : std::nullopt;
  }
  return regularity;
}

Formula banana_formula(const Gaussian& shape, double bend) {
  formula::Expressions banana;
  formula::Graph& graph = banana.graph;
  banana.variables = static_cast<int>(shape.dimension());
  std::vector<NodeId> offsets;
  std::vector<formula::Operand> squares;
  for (int axis = 0; axis < banana.variables; ++axis) {
    offsets.push_back(graph.sum({{graph.variable(axis)}}, -shape.mean()(axis)));
    squares.push_back({graph.power(offsets.back(), 2)});
  }
  offsets[1] = graph.sum({{offsets[1]}, {squares[0].node, -bend}}, bend * shape.covariance()(0, 0));
  const SymmetricEigen& principal = shape.principal();
  for (int axis = 0; axis < banana.variables; ++axis) {
    std::vector<formula::Operand> along;
    along.reserve(offsets.size());
    for (int i = 0; i < banana.variables; ++i) {
      along.push_back({offsets[i], principal.vectors(i, axis)});
    }
    squares.push_back({graph.power(graph.sum(along), 2), 1 / principal.values(axis)});
  }
  banana.roots = {graph.power(graph.sum(squares), 0.5)};
  return Formula(std::move(banana));
}

}  // namespace gaussgap
