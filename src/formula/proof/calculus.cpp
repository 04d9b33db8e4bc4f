#include "formula/proof/calculus.hpp"

#include <array>

#include "formula/derivative.hpp"
#include "formula/proof/geometry.hpp"

namespace gaussgap::proof {
namespace {

/// The product of two upper bounds on sizes.
double bound_product(double first, double second) {
  return (Interval{0, first} * Interval{0, second}).hi;
}

/// Enclosures of the first two derivatives of a unary node in its argument.
std::array<Interval, 2> derivatives_over(const Node& node, Interval argument) {
  if (node.op == Op::power && node.number > 0 && argument.lo >= 0) {
    const double p = node.number;
    return {p * power_of_nonnegative(argument, p - 1),
            p * (p - 1) * power_of_nonnegative(argument, p - 2)};
  }
  Graph scratch;
  NodeId function = scratch.rebuild(node, {{scratch.variable(0)}});
  std::array<Interval, 2> ranges;
  for (Interval& range : ranges) {
    function = formula::derivative(scratch, function);
    range = Enclosure(scratch, {function})(argument);
    // These have derivatives like x / (1 + x^2), which plain intervals lose far out.
    const bool levels_off = node.op >= Op::atan && node.op <= Op::erfc;
    if (levels_off) range = meet(range, LineScan(scratch, function, 24).range());
  }
  return ranges;
}

}  // namespace

const Bounds& Calculus::operator()(NodeId id) {
  if (const auto found = known_.find(id); found != known_.end()) return found->second;
  const Node& node = graph_[id];
  Bounds bounds;
  if (node.degree_at_most(2)) {
    bounds = of_quadratic(id);
  } else if (const auto shape = lines_ ? shape_of(graph_, id, lines_->graph()) : std::nullopt) {
    bounds = of_shape(*shape);
  } else if (node.op == Op::sum) {
    bounds = of_sum(id);
  } else if (node.op == Op::product) {
    bounds = of_product(node);
  } else {
    bounds = node.operands.size() == 2 ? of_join(node) : of_unary(node);
  }
  if (!bounds.value.defined() || !bounds.curvature.defined() || std::isnan(bounds.steepness)) {
    bounds.steepness = infinity;
    bounds.curvature = {};
  }
  if (node.nonnegative() && bounds.value.lo < 0) bounds.value.lo = 0;
  return known_[id] = std::move(bounds);
}

Bounds Calculus::within(NodeId operand, const std::vector<int>& support) {
  Bounds bounds = (*this)(operand);
  if (bounds.support.size() < support.size()) bounds.curvature = hull(bounds.curvature, {0, 0});
  return bounds;
}

Bounds Calculus::of_quadratic(NodeId id) {
  Bounds bounds{.support = graph_.support({id})};
  const std::optional<Polynomial> polynomial = Polynomial::expand(graph_, id);
  if (!polynomial) return bounds;
  if (polynomial->degree() < 2) {
    double square = 0;
    for (const auto& [monomial, coefficient] : polynomial->terms()) {
      if (!monomial.empty()) square += coefficient.value * coefficient.value;
    }
    if (polynomial->degree() == 0) bounds.value = Interval::point((*polynomial)[{}].value);
    bounds.steepness = std::sqrt(square);
    bounds.curvature = {0, 0};
    return bounds;
  }
  const Quadratic quadratic(*polynomial, bounds.support);
  bounds.curvature = spectrum(quadratic.hessian);
  if (const std::optional<Bowl> bowl = bowl_of(quadratic)) {
    const Interval rise = bowl->steepness > 0 ? Interval{0, infinity} : Interval{-infinity, 0};
    bounds.value = rise + Interval::point(settled_value(graph_, id, bounds.support, bowl->vertex));
    bounds.curvature = meet(bounds.curvature, rise);
  }
  return bounds;
}

// A radial Hessian has the eigenvalues F''(r) and F'(r) / r, which is a mean of F''.
Bounds Calculus::of_shape(const Shape& shape) {
  const Curve& curve =
      lines_->curve(formula::derivative(lines_->graph(), shape.profile), shape.profile);
  const double flattest = shape.rows.rows() < shape.rows.cols()
                              ? 0
                              : std::max(spectrum(shape.rows * shape.rows.transpose()).lo, 0.0);
  return {lines_->range(shape.profile), curve.slope.magnitude(),
          curve.curvature * Interval{std::min(flattest, 1.0), 1}, shape.support};
}

Bounds Calculus::of_sum(NodeId id) {
  Bounds total{{0, 0}, 0, {0, 0}, graph_.support({id})};
  for (const Operand& term : gathered_operands(graph_, id, 2)) {
    const Bounds part = within(term.node, total.support);
    total.value = total.value + term.weight * part.value;
    total.steepness += std::abs(term.weight) * part.steepness;
    total.curvature = total.curvature + term.weight * part.curvature;
  }
  return total;
}

Bounds Calculus::of_product(const Node& node) {
  const std::vector<int> support = graph_.support({node.first(), node.second()});
  const Bounds u = within(node.first(), support);
  const Bounds v = within(node.second(), support);
  const double cross = 2 * bound_product(u.steepness, v.steepness);
  return {u.value * v.value,
          bound_product(u.value.magnitude(), v.steepness) +
              bound_product(v.value.magnitude(), u.steepness),
          u.value * v.curvature + v.value * u.curvature + Interval{-cross, cross}, support};
}

// The Hessian is a mean of the operands' plus a positive term in the gradient of their difference.
Bounds Calculus::of_join(const Node& node) {
  const std::vector<int> support = graph_.support({node.first(), node.second()});
  const Bounds u = within(node.first(), support);
  const Bounds v = within(node.second(), support);
  double gap = u.steepness + v.steepness;
  if (graph_[node.first()].degree_at_most(2) && graph_[node.second()].degree_at_most(2)) {
    gap = (*this)(graph_.difference(node.first(), node.second())).steepness;
  }
  const Interval bend{0, node.op == Op::maximum ? infinity : gap * gap / 4};
  return {enclose(graph_, node, u.value, v.value), std::max(u.steepness, v.steepness),
          hull(u.curvature, v.curvature) + bend, support};
}

Bounds Calculus::of_unary(const Node& node) {
  const Bounds& inner = (*this)(node.first());
  Bounds bounds{.value = enclose(graph_, node, inner.value, inner.value), .support = inner.support};
  if (!bounds.value.defined()) return bounds;
  const auto [slope, bend] = derivatives_over(node, inner.value);
  bounds.steepness = bound_product(slope.magnitude(), inner.steepness);
  bounds.curvature =
      bend * Interval{0, bound_product(inner.steepness, inner.steepness)} + slope * inner.curvature;
  // The root of a quadratic that is never negative is a norm of an affine map.
  if (node.op == Op::power && node.number >= 0.5 && inner.value.lo >= 0 &&
      graph_[node.first()].degree_at_most(2)) {
    bounds.curvature = meet(bounds.curvature, {0, infinity});
  }
  return bounds;
}

Lines::Lines(std::size_t formula_size)
    : splits_(static_cast<int>(std::clamp<std::size_t>(100'000 / (formula_size + 1), 48, 400))) {}

bool Lines::can_afford(NodeId function) {
  work_left_ -= static_cast<double>(graph_.reachable({function}).size()) * 16 * (splits_ + 36);
  return work_left_ > 0;
}

Interval Lines::range(NodeId function) {
  const auto [place, is_new] = ranges_.try_emplace(function);
  if (!is_new) return place->second;
  place->second = rules_(function).value;
  if (can_afford(function)) {
    place->second = meet(place->second, LineScan(graph_, function, splits_).range());
  }
  return place->second;
}

const Curve& Lines::curve(NodeId slope, std::optional<NodeId> function) {
  const auto [place, is_new] = curves_.try_emplace(slope);
  Curve& curve = place->second;
  if (!is_new) return curve;
  if (function) {
    const Bounds& bounds = rules_(*function);
    curve = {{-bounds.steepness, bounds.steepness}, bounds.curvature, {}};
    // Convex with a bounded slope, like a softplus: no scan can raise its curvature.
    if (curve.curvature.lo == 0 && curve.slope.finite()) return curve;
  }
  const NodeId curvature = formula::derivative(graph_, slope);
  if (!can_afford(curvature)) return curve;
  const Interval slopes = LineScan(graph_, slope, splits_).range();
  if (!slopes.defined()) return curve;
  LineScan scan(graph_, curvature, splits_);
  curve.slope = meet(curve.slope, slopes);
  curve.curvature = meet(curve.curvature, scan.range());
  for (const Level& level : scan.levels(slope)) {
    if (level.curvature > curve.curvature.lo) curve.levels.push_back(level);
  }
  return curve;
}

}  // namespace gaussgap::proof
