#include "formula/proof/tail.hpp"

#include <numbers>
#include <optional>

namespace gaussgap::proof {
namespace {

/// The values |x|^power times `factor`.
struct Growth {
  double power = 0;
  Interval factor;
};

struct TailValue {
  Interval range;
  Growth growth;
};

class TailRules {
 public:
  TailRules(const Graph& graph, double start) : graph_(graph), start_(std::abs(start)) {}

  TailValue sum(double offset, const std::vector<TailValue>& terms) const {
    TailValue total{Interval::point(offset), {0, Interval::point(offset)}};
    for (const TailValue& term : terms) {
      total.range = total.range + term.range;
      const double power = leading_power(total.growth, term.growth);
      total.growth = {power, factor_at(total.growth, power) + factor_at(term.growth, power)};
    }
    return reconciled(total.range, total.growth);
  }

  TailValue apply(const Node& node, const TailValue& first, const TailValue& second) const {
    const Interval range = enclose(graph_, node, first.range, second.range);
    if (!range.defined()) return {range, {0, range}};
    return reconciled(range, growth_of(node, range, first.growth, second.growth));
  }

 private:
  /// Exponentials count as this power, or its inverse.
  static constexpr double exponential_power = 16;

  static double leading_power(const Growth& first, const Growth& second) {
    if (first.factor.magnitude() == 0) return second.power;
    return second.factor.magnitude() == 0 ? first.power : std::max(first.power, second.power);
  }

  /// The same values as a multiple of another power.
  Interval factor_at(const Growth& growth, double power) const {
    if (growth.power == power) return growth.factor;
    return growth.factor * power_of_nonnegative({start_, infinity}, growth.power - power);
  }

  TailValue reconciled(Interval range, const std::optional<Growth>& growth) const {
    if (!range.defined() || !growth || !growth->factor.defined()) return {range, {0, range}};
    range = meet(range, factor_at(*growth, 0));
    const bool sharper = growth->power == 0 || (growth->power > 0 && range.finite());
    return {range, sharper ? Growth{0, range} : *growth};
  }

  /// Whether exp(x) is above |x|^exponential_power on the whole tail.
  bool soars(double power, double factor) const {
    const double at_start = factor * std::pow(start_, power);
    return power > 0 && at_start > exponential_power * std::max(std::log(start_), 1 / power) + 1;
  }

  std::optional<Growth> growth_of(const Node& node, Interval range, const Growth& x,
                                  const Growth& y) const {
    const bool rises = soars(x.power, x.factor.lo);
    const bool falls = soars(x.power, -x.factor.hi);
    const auto vanishing_if = [](bool vanishes) {
      return vanishes ? std::optional(Growth{-exponential_power, {0, 1}}) : std::nullopt;
    };
    const Growth exploding{exponential_power, {0.5, infinity}};
    switch (node.op) {
      case Op::product:
        return Growth{x.power + y.power, x.factor * y.factor};
      case Op::power:
      case Op::vanishing_power:
        return Growth{x.power * node.number, enclose(graph_, node, x.factor, x.factor)};
      case Op::log_slope:
        return Growth{-x.power, enclose(graph_, node, x.factor, x.factor)};
      case Op::abs:
        return Growth{x.power, enclose(graph_, node, x.factor, x.factor)};
      case Op::maximum:
      case Op::log_add_exp:
        return range.finite() ? std::nullopt : std::optional(joined(node.op, x, y));
      case Op::exp:
        return rises ? exploding : vanishing_if(falls);
      case Op::cosh:
        return rises || falls ? std::optional(exploding) : std::nullopt;
      case Op::sigmoid:
        return vanishing_if(falls);
      case Op::erfc:
        return vanishing_if(rises);
      case Op::bell:
        return vanishing_if(rises || falls);
      default:
        return std::nullopt;
    }
  }

  Growth joined(Op op, const Growth& x, const Growth& y) const {
    const double power = std::max({x.power, y.power, 0.0});
    const Interval first = factor_at(x, power);
    const Interval second = factor_at(y, power);
    const Growth excess{0, {0, op == Op::maximum ? 0 : std::numbers::ln2 + epsilon}};
    return {power, Interval{std::max(first.lo, second.lo), std::max(first.hi, second.hi)} +
                       factor_at(excess, power)};
  }

  const Graph& graph_;
  double start_;
};

}  // namespace

Interval enclose_tail(const Graph& graph, NodeId root, double start) {
  const TailRules rules(graph, start);
  const Enclosure order(graph, {root});
  const double side = start > 0 ? 1 : -1;
  std::vector<TailValue> values;
  for (const auto& [node, operands] : order.steps()) {
    if (node->op == Op::variable) {
      values.push_back({side * Interval{std::abs(start), infinity}, {1, Interval::point(side)}});
    } else if (node->op == Op::constant || node->op == Op::sum) {
      std::vector<TailValue> terms;
      for (const Operand& term : operands) {
        const auto& [range, growth] = values[term.node];
        terms.push_back({term.weight * range, {growth.power, term.weight * growth.factor}});
      }
      values.push_back(rules.sum(node->number, terms));
    } else {
      values.push_back(
          rules.apply(*node, values[operands.front().node], values[operands.back().node]));
    }
  }
  return values.back().range;
}

}  // namespace gaussgap::proof
