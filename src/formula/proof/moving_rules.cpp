// The constants of a potential V(x, t). Each part of its formula in t alone, a "clock", either
// multiplies a term or counts as one more coordinate, along which nothing is displaced.
#include "formula/derivative.hpp"
#include "formula/proof/assemble.hpp"
#include "formula/proof/potential_rules.hpp"
#include "formula/proof/prove.hpp"
#include "formula/proof/summands.hpp"
#include "formula/proof/time_range.hpp"

namespace gaussgap::proof {
namespace {

/// Adds what holds of s times `field`, whatever s is between 0 and 1.
void add_weakened(Decomposition field, std::vector<Piece>& pieces) {
  for (Piece& piece : field.pieces) {
    if (piece.floor.size() > 0) field.linear(piece.support, piece.support) += piece.floor;
    piece.floor = {};
    piece.powers.clear();
    const auto convex =
        std::ranges::find_if(piece.levels, [](const Level& level) { return level.curvature >= 0; });
    if (convex != piece.levels.end()) {
      convex->curvature = 0;
      piece.levels.erase(convex + 1, piece.levels.end());
    }
    piece.highest_curvature = std::max(piece.highest_curvature, 0.0);
    pieces.push_back(std::move(piece));
  }
  std::vector<int> support;
  for (int i = 0; i < field.linear.rows(); ++i) {
    if (!field.linear.col(i).isZero(0)) support.push_back(i);
  }
  if (support.empty()) return;
  const Interval curvature = hull(spectrum(field.linear(support, support)), {0, 0});
  pieces.push_back(bounded_piece({{}, infinity, curvature, support}));
}

class MovingRules {
 public:
  MovingRules(const Formula& potential, double horizon)
      : graph_(potential.expressions().graph),
        dimension_(static_cast<int>(potential.variables()) - 1),
        horizon_(horizon),
        lines_(graph_.reachable(potential.expressions().roots).size()) {
    add_terms(with_clocks_replaced(potential.expressions().roots[0]), graph_.constant(1));
  }

  /// Only what the pieces say of two points holds. Empty if a factor is unbounded.
  std::vector<Decomposition> decompose() {
    std::vector<Operand> steady;
    std::vector<Piece> varying;
    for (const auto& [term, factors] : terms_) {
      if (graph_[term].degree_at_most(1)) continue;
      const Interval range = factor_range(in_time(graph_.sum(factors)));
      if (!range.finite()) return {};
      const double least = std::clamp(0.0, range.lo, range.hi);
      steady.push_back({term, least});
      for (const double rest : {range.lo - least, range.hi - least}) {
        if (rest != 0) add_weakened(ways_of({{term, rest}}).front(), varying);
      }
    }
    std::vector<Decomposition> ways = ways_of(steady);
    for (Decomposition& field : ways) {
      field.pieces.insert(field.pieces.end(), varying.begin(), varying.end());
      for (Piece& piece : field.pieces) {
        piece.at = [](const Vector& x) { return Ball{Vector::Zero(x.size())}; };
      }
    }
    return ways;
  }

 private:
  /// Clock k becomes the variable dimension + k.
  NodeId with_clocks_replaced(NodeId root) {
    clocks_ = clocks_of(graph_, {root}, dimension_);
    return graph_.import(graph_, root, [&](NodeId id) -> std::optional<NodeId> {
      const auto clock = std::ranges::lower_bound(clocks_, id);
      if (clock == clocks_.end() || *clock != id) return std::nullopt;
      return graph_.variable(dimension_ + static_cast<int>(clock - clocks_.begin()));
    });
  }

  bool is_of_clocks(NodeId id) const {
    const std::vector<int> support = graph_.support({id});
    return support.empty() || support.front() >= dimension_;
  }

  /// An expression in the clocks, with their formulas put back.
  NodeId in_time(NodeId id) {
    return graph_.import(graph_, id, [&](NodeId part) -> std::optional<NodeId> {
      if (graph_[part].op != Op::variable) return std::nullopt;
      return clocks_[static_cast<std::size_t>(graph_[part].number) - dimension_];
    });
  }

  /// Of an expression in the time.
  Interval range_of(NodeId id) {
    if (graph_[id].op == Op::constant) return Interval::point(graph_[id].number);
    const std::vector<double> unused(dimension_);
    return ranges_in_time(graph_, {id}, {0, horizon_}, time_range_parts, unused).front();
  }

  /// The same, but an end is 0 if the ends of the summands cancel there to within their own
  /// rounding, as those of 1 + sin(t) do.
  Interval factor_range(NodeId id) {
    constexpr double rounding = 64 * epsilon;
    const Interval range = range_of(id);
    const double overhang = std::min(-range.lo, range.hi);
    if (!range.finite() || !(overhang > 0 && overhang < rounding * range.magnitude())) return range;
    const Node& node = graph_[id];
    if (node.op == Op::product) {
      return meet(range, factor_range(node.first()) * factor_range(node.second()));
    }
    if (node.op != Op::sum) return range;
    const double sign = range.hi > overhang ? 1 : -1;
    double least = sign * node.number;
    double gross = std::abs(least);
    for (const Operand& term : node.operands) {
      const double end = (sign * term.weight * factor_range(term.node)).lo;
      least += end;
      gross += std::abs(end);
    }
    if (!std::isfinite(gross) || least < -rounding * gross) return range;
    return sign > 0 ? Interval{0, range.hi} : Interval{range.lo, 0};
  }

  /// Multiplies the product's factors into `clocks` or `rest`.
  void sort_factors(NodeId id, NodeId& clocks, NodeId& rest) {
    if (is_of_clocks(id)) {
      clocks = graph_.product(clocks, id);
    } else if (graph_[id].op == Op::product) {
      for (const Operand& operand : graph_[id].operands) sort_factors(operand.node, clocks, rest);
    } else {
      rest = graph_.product(rest, id);
    }
  }

  void add_terms(NodeId root, NodeId factor) {
    for (const Operand& term : graph_.summands(root)) {
      NodeId clocks = graph_.constant(1);
      NodeId rest = clocks;
      sort_factors(term.node, clocks, rest);
      const NodeId whole_factor = graph_.scaled(term.weight, graph_.product(factor, clocks));
      if (graph_[clocks].op != Op::constant) {
        add_terms(rest, whole_factor);
      } else if (!add_multiplied_out(term.node, whole_factor)) {
        terms_[term.node].push_back({whole_factor});
      }
    }
  }

  /// A polynomial whose clocks do not merely shift it, such as (x^2 - t)^2, has them as factors.
  bool add_multiplied_out(NodeId term, NodeId factor) {
    if (graph_[term].degree.value_or(0) <= 2 || graph_.support({term}).back() < dimension_ ||
        shape_of(graph_, term, lines_.graph())) {
      return false;
    }
    const std::optional<Polynomial> polynomial = Polynomial::expand(graph_, term);
    if (!polynomial) return false;
    for (const auto& [monomial, coefficient] : polynomial->terms()) {
      const auto first_clock = std::ranges::lower_bound(monomial, dimension_);
      const Polynomial coordinates({monomial.begin(), first_clock}, 1);
      const Polynomial clocks({first_clock, monomial.end()}, coefficient.value);
      terms_[coordinates.node(graph_)].push_back({graph_.product(factor, clocks.node(graph_))});
    }
    return true;
  }

  /// A log-sum-exp of quadratics with one Hessian in x is the first of them, plus a log-sum-exp of
  /// affine forms whose slopes move. This takes that from the term, and leaves the quadratic.
  std::optional<Piece> take_moving_mixture(Operand& term) {
    constexpr std::size_t most_components = 16;
    const std::optional<std::vector<NodeId>> exponents = quadratic_exponents(graph_, term.node);
    std::vector<int> support = graph_.support({term.node});
    if (!exponents || exponents->size() > most_components || term.weight >= 0 ||
        support.back() < dimension_) {
      return std::nullopt;
    }
    double square = 0;
    for (std::size_t k = 1; k < exponents->size(); ++k) {
      for (std::size_t j = 0; j < k; ++j) {
        const auto gap =
            Polynomial::expand(graph_, graph_.difference((*exponents)[k], (*exponents)[j]));
        if (!gap) return std::nullopt;
        double own = 0;
        for (const NodeId slope : formula::gradient(graph_, gap->node(graph_), dimension_)) {
          if (!is_of_clocks(slope)) return std::nullopt;
          own += std::pow(range_of(in_time(slope)).magnitude(), 2);
        }
        square = std::max(square, own);
      }
    }
    term.node = exponents->front();
    std::erase_if(support, [&](int i) { return i >= dimension_; });
    return bounded_piece(
        {{}, -term.weight * std::sqrt(square) / 2, {term.weight * square / 4, 0}, support});
  }

  std::vector<Decomposition> ways_of(std::vector<Operand> terms) {
    Decomposition joint(dimension_ + std::ssize(clocks_));
    for (Operand& term : terms) {
      if (auto piece = take_moving_mixture(term)) joint.pieces.push_back(std::move(*piece));
    }
    std::vector<Decomposition> ways;
    for (const auto& way : PotentialRules(graph_, lines_).decompose(graph_.sum(terms), joint)) {
      ways.push_back(in_coordinates(way));
    }
    return ways;
  }

  Decomposition in_coordinates(const Decomposition& joint) const {
    Decomposition field(dimension_);
    field.linear = joint.linear.topLeftCorner(dimension_, dimension_);
    for (const Piece& piece : joint.pieces) {
      const auto first_clock = std::ranges::lower_bound(piece.support, dimension_);
      const Index count = first_clock - piece.support.begin();
      if (count == 0) continue;
      const Index floor_size = std::min(count, piece.floor.rows());
      field.pieces.push_back({.support = {piece.support.begin(), first_clock},
                              .rows = piece.rows.leftCols(count),
                              .levels = piece.levels,
                              .floor = piece.floor.topLeftCorner(floor_size, floor_size),
                              .highest_curvature = piece.highest_curvature,
                              .powers = piece.powers});
    }
    return field;
  }

  Graph graph_;
  int dimension_;
  double horizon_;
  Lines lines_;
  std::vector<NodeId> clocks_;
  std::map<NodeId, std::vector<Operand>> terms_;  ///< each with the summands of its factor
};

}  // namespace

Constants prove_moving_potential(const Formula& potential, const Formula& drift, double horizon,
                                 const std::optional<Vector>& center) {
  Constants constants = prove_drift(drift, horizon, center);
  const Vector origin = Vector::Zero(drift.outputs());
  const Constants own = unless_overflowing([&] {
    const std::vector<Decomposition> ways = MovingRules(potential, horizon).decompose();
    return ways.empty() ? Constants() : assemble(ways, origin);
  });
  if (!own.profile) return constants;
  constants.alpha = std::max(constants.alpha, own.alpha);
  if (constants.alpha) constants.why_missing.clear();
  constants.profile = greater_profile(constants.profile, own.profile);
  constants.least_hessian = own.least_hessian;
  constants.greatest_hessian = own.greatest_hessian;

  if (!constants.moment_profile) constants.center = center.value_or(origin);
  double pull = 0;
  for (const Interval range :
       ranges_in_time(drift.expressions().graph, drift.expressions().roots, {0, horizon},
                      time_range_parts, as_span(constants.center))) {
    pull = std::hypot(pull, range.magnitude());
  }
  if (!std::isfinite(pull)) return constants;
  constants.moment_profile = greater_profile(
      constants.moment_profile,
      [profile = own.profile, pull](double z) { return profile(z) - pull * std::sqrt(z); });
  return constants;
}

}  // namespace gaussgap::proof
