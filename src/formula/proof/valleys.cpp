#include "formula/proof/valleys.hpp"

#include <iterator>
#include <set>

#include "formula/proof/geometry.hpp"

namespace gaussgap::proof {
namespace {

/// The variables that appear in a polynomial only to the first power, and alone.
std::vector<int> linear_variables(const Polynomial& form) {
  std::set<int> linear;
  std::set<int> others;
  for (const auto& [monomial, coefficient] : form.terms()) {
    (monomial.size() == 1 ? linear : others).insert(monomial.begin(), monomial.end());
  }
  std::vector<int> only;
  std::ranges::set_difference(linear, others, std::back_inserter(only));
  return only;
}

/// For each variable, the shift that removes the power below its highest.
std::map<int, double> vertices_of(const Polynomial& form) {
  std::map<int, double> vertices;
  // The powers of one variable come in rising order.
  for (const auto& [monomial, coefficient] : form.terms()) {
    if (monomial.size() < 2 || monomial.front() != monomial.back()) continue;
    vertices[monomial[0]] = -form[{monomial.begin() + 1, monomial.end()}].value /
                            (static_cast<double>(monomial.size()) * coefficient.value);
  }
  return vertices;
}

}  // namespace

StraightenedPotential::StraightenedPotential(Graph& graph, NodeId root, int dimension)
    : graph_(graph), dimension_(dimension), weights_(Vector::Ones(dimension)) {
  std::map<NodeId, std::optional<NodeId>> arguments;
  for (const NodeId id : graph.reachable({root})) {
    if (graph[id].op == Op::sum) continue;
    for (const Operand& operand : graph[id].operands) {
      const Node& node = graph[operand.node];
      if (node.op != Op::sum || node.degree.value_or(0) < 2) continue;
      if (!arguments.contains(operand.node)) arguments[operand.node] = straightened(operand.node);
    }
  }
  root_ = graph.import(graph, root, [&](NodeId id) {
    return arguments.contains(id) ? arguments[id] : std::nullopt;
  });
  find_weights();
  find_recoveries();
}

std::optional<NodeId> StraightenedPotential::straightened(NodeId argument) {
  const std::optional<Polynomial> form = Polynomial::expand(graph_, argument);
  if (!form || form->degree() < 2) return std::nullopt;
  std::vector<int> axes = linear_variables(*form);
  if (axes.empty()) return std::nullopt;
  vertices_.push_back(vertices_of(*form));
  for (const NodeId part : graph_.reachable({argument})) {
    if (graph_[part].op != Op::power) continue;
    if (const auto own = Polynomial::expand(graph_, part)) vertices_.push_back(vertices_of(*own));
  }

  const auto& [lead, size] = *std::ranges::max_element(
      form->terms(), {}, [](const auto& term) { return term.first.size(); });
  for (int k = 0; k < std::ssize(valleys_); ++k) {
    std::erase(axes, valleys_[k].axis);
    const double ratio = size.value / valleys_[k].form[lead].value;
    if (!std::isfinite(ratio)) continue;
    Polynomial rest = *form;
    rest.add(-ratio, valleys_[k].form);
    if (rest.degree() > 1) continue;
    return graph_.sum({{graph_.variable(dimension_ + k), ratio}, {rest.node(graph_)}});
  }
  if (axes.empty()) return std::nullopt;
  const int axis = std::ranges::max(axes, {}, [&](int i) { return std::abs((*form)[{i}].value); });
  valleys_.push_back({argument, *form, axis});
  return graph_.variable(variables() - 1);
}

void StraightenedPotential::find_weights() {
  for (std::size_t pass = 0; pass < valleys_.size(); ++pass) {
    const Vector before = weights_;
    for (const Valley& valley : valleys_) {
      double degree = 1;
      for (const auto& [monomial, coefficient] : valley.form.terms()) {
        if (monomial.size() > 1) degree = std::max(degree, weights_(monomial).sum());
      }
      for (const int i : linear_variables(valley.form)) weights_(i) = std::max(weights_(i), degree);
    }
    if (weights_ == before) return;
  }
}

void StraightenedPotential::find_recoveries() {
  for (int k = 0; k < std::ssize(valleys_); ++k) {
    const Valley& valley = valleys_[k];
    const NodeId axis = graph_.variable(valley.axis);
    const NodeId rest = graph_.import(graph_, valley.node, [&](NodeId id) {
      return id == axis ? std::optional(graph_.constant(0)) : std::nullopt;
    });
    const NodeId excess = graph_.difference(graph_.variable(dimension_ + k), rest);
    recoveries_.push_back(
        {valley.axis, graph_.scaled(1 / valley.form[{valley.axis}].value, excess)});
  }
  std::ranges::stable_sort(recoveries_, {},
                           [&](const Recovery& one) { return weights_(one.axis); });
}

double StraightenedPotential::bend() const {
  double bend = 0;
  for (const Valley& valley : valleys_) {
    if (valley.form.degree() > 2) return infinity;
    const Quadratic quadratic(valley.form, graph_.support({valley.node}));
    bend = std::hypot(bend, spectrum(quadratic.hessian).magnitude());
  }
  return bend;
}

std::vector<Vector> StraightenedPotential::likely_centers(const Vector& guess) const {
  constexpr std::size_t most_centers = 5;
  std::map<int, double> usual;
  for (const auto& own : vertices_) usual.insert(own.begin(), own.end());
  std::vector<Vector> centers;
  for (std::size_t k = 0; k <= vertices_.size() && centers.size() < most_centers; ++k) {
    std::map<int, double> fixed = k == 0 ? usual : vertices_[k - 1];
    fixed.insert(usual.begin(), usual.end());
    std::vector<Interval> point(variables());
    std::ranges::transform(guess, point.begin(), &Interval::point);
    for (const auto& [axis, value] : fixed) point[axis] = Interval::point(value);
    for (const auto& [axis, value] : recoveries_) {
      if (fixed.contains(axis)) continue;
      Enclosure on_floor(graph_, {value});
      on_floor.evaluate(point);
      point[axis] = Interval::point(on_floor[0].middle());
    }
    Vector center(dimension_);
    for (int i = 0; i < dimension_; ++i) center(i) = point[i].lo;
    if (center.allFinite() && std::ranges::count(centers, center) == 0) centers.push_back(center);
  }
  return centers;
}

std::optional<Matrix> StraightenedPotential::rates(const Vector& center) const {
  Matrix rates = Matrix::Zero(variables(), variables() + 1);
  rates.diagonal().head(dimension_) = weights_;
  rates.col(variables()).head(dimension_) = -weights_.cwiseProduct(center);
  for (int row = dimension_; row < variables(); ++row) {
    const Valley& valley = valleys_[row - dimension_];
    rates(row, row) = weights_(valley.axis);
    Polynomial rest;
    rest.add(-rates(row, row), valley.form);
    for (const auto& [monomial, coefficient] : valley.form.terms()) {
      for (Index factor = 0; factor < std::ssize(monomial); ++factor) {
        const int i = monomial[factor];
        Polynomial::Monomial lower = monomial;
        lower.erase(lower.begin() + factor);
        rest.add(weights_(i) * coefficient.value, {monomial, 1});
        rest.add(-weights_(i) * center(i) * coefficient.value, {lower, 1});
      }
    }
    if (rest.degree() > 1) return std::nullopt;
    for (const auto& [monomial, coefficient] : rest.terms()) {
      rates(row, monomial.empty() ? variables() : monomial[0]) = coefficient.value;
    }
  }
  return rates.allFinite() ? std::optional(rates) : std::nullopt;
}

std::optional<NodeId> with_completed_squares(Graph& graph, NodeId root) {
  double constant = 0;
  std::vector<Operand> terms = graph.summands(root, &constant);
  const auto polynomials = std::partition(
      terms.begin(), terms.end(), [&](const Operand& term) { return !graph[term.node].degree; });
  const NodeId whole = graph.sum({polynomials, terms.end()});
  std::optional<Polynomial> rest = Polynomial::expand(graph, whole);
  if (!rest) return std::nullopt;
  terms.erase(polynomials, terms.end());
  const std::size_t others = terms.size();
  std::vector<int> axes = graph.support({whole});
  std::ranges::reverse(axes);
  for (const int axis : axes) {
    const double steepness = (*rest)[{axis, axis}].value;
    Polynomial valley({axis}, 1);
    bool is_quadratic = steepness > 0;
    for (const auto& [monomial, coefficient] : rest->terms()) {
      if (!is_quadratic) break;
      Polynomial::Monomial factor = monomial;
      const auto power = std::erase(factor, axis);
      if (power == 1) valley.add(coefficient.value / (2 * steepness), {factor, 1});
      is_quadratic = power < 2 || (power == 2 && factor.empty());
    }
    if (!is_quadratic || valley.degree() < 2) continue;
    terms.push_back({graph.power(valley.node(graph), 2), steepness});
    rest->add(-steepness, valley * valley);
  }
  if (terms.size() == others) return std::nullopt;
  terms.push_back({rest->node(graph)});
  return graph.sum(terms, constant);
}

}  // namespace gaussgap::proof
