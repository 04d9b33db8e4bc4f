// The constants of a drift f, from the pieces of the field g = -f.
#include <memory>

#include "formula/derivative.hpp"
#include "formula/proof/assemble.hpp"
#include "formula/proof/potential_rules.hpp"
#include "formula/proof/prove.hpp"

namespace gaussgap::proof {
namespace {

/// One list of terms a component.
using ComponentTerms = std::vector<std::vector<Operand>>;

Ball ball_around(const std::vector<Interval>& box) {
  Ball ball{Vector::Zero(std::ssize(box))};
  for (Index i = 0; i < ball.center.size(); ++i) {
    if (box[i].finite()) ball.center(i) = box[i].middle();
    ball.radius = std::hypot(ball.radius, box[i].or_anything().width() / 2);
  }
  return ball;
}

class DriftRules {
 public:
  DriftRules(const Formula& drift, Interval times)
      : graph_(drift.expressions().graph),
        roots_(drift.expressions().roots),
        dimension_(static_cast<int>(drift.outputs())),
        times_(times),
        lines_(graph_.reachable(roots_).size()),
        calculus_(graph_, &lines_) {}

  /// With `pull_only`, a polynomial is replaced by the gradient that has the same <g(x), x>. Only
  /// the moment profile about the origin then holds for the drift.
  std::vector<Decomposition> decompose(bool pull_only = false) {
    Decomposition field(dimension_);
    ComponentTerms own_axis(dimension_);
    ComponentTerms forcing(dimension_);
    ComponentTerms others(dimension_);
    ComponentTerms terms;
    for (const NodeId root : roots_) terms.push_back(graph_.summands(graph_.scaled(-1, root)));
    const NodeId potential = take_polynomial_gradient(terms, field, pull_only);
    for (int i = 0; i < dimension_; ++i) {
      field.offset(i) -= constant_term(roots_[i]);
      for (const Operand& term : terms[i]) {
        const std::vector<int> support = graph_.support({term.node});
        if (support == std::vector{dimension_}) {
          forcing[i].push_back(term);
        } else if (graph_[term.node].op == Op::variable) {
          field.linear(i, support[0]) += term.weight;
        } else {
          (support == std::vector{i} ? own_axis : others)[i].push_back(term);
        }
      }
      if (!add_axis_pieces(own_axis[i], field)) {
        others[i].insert(others[i].end(), own_axis[i].begin(), own_axis[i].end());
      }
    }
    if (std::optional<Piece> piece = piece_of(forcing)) field.pieces.push_back(std::move(*piece));
    return with_remainder(PotentialRules(graph_, lines_).decompose(potential, field), others);
  }

 private:
  double constant_term(NodeId id) const {
    const Node& node = graph_[id];
    if (node.op != Op::sum && node.op != Op::constant) return 0;
    double total = node.number;
    for (const Operand& term : node.operands) total += term.weight * constant_term(term.node);
    return total;
  }

  /// If the polynomial terms above degree 1 mix the axes but are a gradient up to an affine field,
  /// as those of |x|^2 x are, removes them and returns their potential. Otherwise returns 0.
  NodeId take_polynomial_gradient(ComponentTerms& terms, Decomposition& field, bool pull_only) {
    ComponentTerms rest = terms;
    std::vector<Polynomial> components;
    Polynomial potential;
    bool mixes = false;
    for (int i = 0; i < dimension_; ++i) {
      std::vector<Operand> taken;
      std::erase_if(rest[i], [&](const Operand& term) {
        const std::vector<int> support = graph_.support({term.node});
        if (graph_[term.node].degree.value_or(0) < 2 || support.back() == dimension_) return false;
        mixes = mixes || support != std::vector{i};
        taken.push_back(term);
        return true;
      });
      const std::optional<Polynomial> component = Polynomial::expand(graph_, graph_.sum(taken));
      if (!component) return graph_.constant(0);
      components.push_back(*component);
      // Euler's theorem on homogeneous functions, degree by degree.
      for (const auto& [monomial, coefficient] : component->terms()) {
        potential.add(coefficient.value / static_cast<double>(monomial.size() + 1),
                      Polynomial(monomial, 1) * Polynomial({i}, 1));
      }
    }
    if (!mixes) return graph_.constant(0);
    const NodeId root = potential.node(graph_);
    if (pull_only) {
      terms = rest;
      return root;
    }
    const std::vector<NodeId> gradient = formula::gradient(graph_, root, dimension_);
    for (int i = 0; i < dimension_; ++i) {
      const std::optional<Polynomial> explained = Polynomial::expand(graph_, gradient[i]);
      if (explained) components[i].add(-1, *explained);
      if (!explained || components[i].degree() > 1) return graph_.constant(0);
    }
    for (int i = 0; i < dimension_; ++i) {
      for (const auto& [monomial, coefficient] : components[i].terms()) {
        (monomial.empty() ? field.offset(i) : field.linear(i, monomial[0])) += coefficient.value;
      }
    }
    terms = rest;
    return root;
  }

  /// A component's terms in its own coordinate alone are the slope of a ridge.
  bool add_axis_pieces(const std::vector<Operand>& terms, Decomposition& field) {
    if (terms.empty()) return true;
    const std::optional<Shape> shape = shape_of(graph_, graph_.sum(terms), lines_.graph());
    if (!shape || shape->radial) return false;
    field.pieces.push_back(line_piece(*shape, shape->profile, std::nullopt, lines_));
    return true;
  }

  /// Over all of space and the times.
  Interval range(NodeId id) {
    if (const auto known = ranges_.find(id); known != ranges_.end()) return known->second;
    const Node& node = graph_[id];
    const std::vector<int> support = graph_.support({id});
    if (support.empty() || support.back() < dimension_) return calculus_(id).value;
    if (node.op == Op::variable) return times_;
    if (node.op != Op::sum) {
      return ranges_[id] = enclose(graph_, node, range(node.first()), range(node.second()));
    }
    Interval total = Interval::point(node.number);
    for (const Operand& term : node.operands) total = total + term.weight * range(term.node);
    return ranges_[id] = total;
  }

  std::vector<NodeId> sums_of(const ComponentTerms& terms) {
    std::vector<NodeId> sums;
    for (const std::vector<Operand>& component : terms) sums.push_back(graph_.sum(component));
    return sums;
  }

  /// A piece for these terms as if they did not depend on x; nothing if there are none.
  std::optional<Piece> piece_of(const ComponentTerms& terms) {
    if (std::ranges::all_of(terms, &std::vector<Operand>::empty)) return std::nullopt;
    Piece piece = bounded_piece({{}, infinity, {0, 0}, first_indices(dimension_)});
    piece.at = [this,
                enclosure = std::make_shared<Enclosure>(graph_, sums_of(terms))](const Vector& x) {
      std::vector<Interval> box;
      for (const double coordinate : as_span(x)) box.push_back(Interval::point(coordinate));
      box.push_back(times_);
      enclosure->evaluate(box);
      box.pop_back();
      for (std::size_t i = 0; i < box.size(); ++i) box[i] = (*enclosure)[i];
      return ball_around(box);
    };
    return piece;
  }

  /// A matrix below the symmetric part of the Jacobian, by Gershgorin's discs about its middle.
  Matrix jacobian_floor(const std::vector<NodeId>& components) {
    std::vector<std::vector<NodeId>> rows;
    rows.reserve(components.size());
    for (const NodeId id : components) rows.push_back(formula::gradient(graph_, id, dimension_));
    Matrix floor = Matrix::Zero(dimension_, dimension_);
    for (int i = 0; i < dimension_; ++i) {
      floor(i, i) += range(rows[i][i]).lo;
      for (int j = 0; j < i; ++j) {
        const Interval entry = range(graph_.sum({{rows[i][j], 0.5}, {rows[j][i], 0.5}}));
        floor(i, j) = floor(j, i) = entry.middle();
        floor(i, i) -= entry.width() / 2;
        floor(j, j) -= entry.width() / 2;
      }
    }
    return floor;
  }

  /// Adds the terms of no special form to each way, once by their Jacobian and once by their size.
  std::vector<Decomposition> with_remainder(std::vector<Decomposition> ways,
                                            const ComponentTerms& terms) {
    std::optional<Piece> by_jacobian = piece_of(terms);
    if (!by_jacobian) return ways;
    const std::vector<NodeId> components = sums_of(terms);
    std::vector<Interval> box;
    box.reserve(components.size());
    for (const NodeId id : components) box.push_back(range(id));

    Piece by_size = *by_jacobian;
    by_size.range = ball_around(box);
    by_size.levels = {{0, 2 * by_size.range->radius, 2 * by_size.range->radius}};
    by_jacobian->floor = jacobian_floor(components);
    if (!by_jacobian->floor.allFinite() || !std::ranges::all_of(box, &Interval::defined)) {
      by_jacobian->levels.clear();
    }
    for (std::size_t k = 0, count = ways.size(); k < count; ++k) {
      ways.push_back(Decomposition(ways[k]));
      ways[k].pieces.push_back(*by_jacobian);
      ways.back().pieces.push_back(by_size);
    }
    return ways;
  }

  Graph graph_;
  std::vector<NodeId> roots_;
  int dimension_;  ///< which is also the index of the time
  Interval times_;
  Lines lines_;
  Calculus calculus_;
  std::unordered_map<NodeId, Interval> ranges_;
};

}  // namespace

Constants prove_drift(const Formula& drift, double horizon, const std::optional<Vector>& center) {
  return prove_drift_during(drift, {0, horizon}, center);
}

Constants prove_drift_during(const Formula& drift, Interval times,
                             const std::optional<Vector>& center) {
  DriftRules rules(drift, times);
  Constants constants = unless_overflowing([&] { return assemble(rules.decompose(), center); });
  // In more dimensions so weak a constant would only slow the filter.
  constexpr Index most_stirred_axes = 3;
  const Vector origin = Vector::Zero(drift.outputs());
  if (!constants.moment_profile && drift.outputs() <= most_stirred_axes &&
      center.value_or(origin) == origin) {
    Constants pull = unless_overflowing([&] { return assemble(rules.decompose(true), origin); });
    constexpr double far_square = 1e12;
    if (pull.moment_profile && pull.moment_profile(far_square) > 0) {
      constants.moment_profile = std::move(pull.moment_profile);
      constants.center = origin;
    }
  }
  constants.smoothness.reset();
  constants.least_hessian = constants.greatest_hessian = {};
  return constants;
}

}  // namespace gaussgap::proof
