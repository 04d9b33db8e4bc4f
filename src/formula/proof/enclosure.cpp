#include "formula/proof/enclosure.hpp"

#include <numbers>

namespace gaussgap::proof {
namespace {

Interval absolute(Interval x) { return {std::max({x.lo, -x.hi, 0.0}), x.magnitude()}; }

/// The image of x under a function that is monotone on it.
Interval monotone(Op op, double number, Interval x) {
  const auto image = [&](double end) {
    const double value = formula::scalar_value(op, number, end, 0);
    return end == 0 ? value : not_underflowed(value);
  };
  const double first = image(x.lo);
  const double second = x.lo == x.hi ? first : image(x.hi);
  return outward(std::min(first, second), std::max(first, second));
}

/// For sin and cos, which peak at `peak`.
Interval wave(Op op, double peak, Interval x) {
  constexpr double period = 2 * std::numbers::pi;
  if (x.width() >= period || x.magnitude() > 1e9) return {-1, 1};
  const auto reaches = [&](double phase) {
    constexpr double slack = 1e-6;
    return std::ceil((x.lo - phase) / period - slack) <= (x.hi - phase) / period + slack;
  };
  const Interval ends = monotone(op, 0, x);
  return {reaches(peak + period / 2) ? -1 : std::max(ends.lo, -1.0),
          reaches(peak) ? 1 : std::min(ends.hi, 1.0)};
}

Interval enclose_power(const Node& node, const Node& base, Interval x) {
  const double exponent = node.number;
  const bool whole = exponent == std::floor(exponent);
  const bool pole = exponent < 0 && x.holds(0) && !base.positive() && node.op == Op::power;
  if (pole || (!whole && x.lo < 0)) return Interval::undefined();
  if (x.lo >= 0 || std::fmod(exponent, 2) == 0) return power_of_nonnegative(absolute(x), exponent);
  return exponent < 0 && x.holds(0) ? Interval{} : monotone(Op::power, exponent, x);
}

Interval enclose_log_add_exp(Interval first, Interval second) {
  const auto at = [](double a, double b) {
    if (std::isinf(std::max(a, b))) return Interval::point(std::max(a, b));
    const double excess = not_underflowed(std::log1p(std::exp(-std::abs(a - b))));
    const double conditioning = std::min(std::abs(a - b), 1e3) * epsilon;
    return Interval::point(std::max(a, b)) +
           Interval{outward(excess * (1 - conditioning), excess).lo, excess * (1 + conditioning)};
  };
  return {at(first.lo, second.lo).lo, at(first.hi, second.hi).hi};
}

Interval enclose_unary(const Node& node, const Node& argument, Interval x) {
  const bool positive = x.lo > 0 || argument.positive();
  switch (node.op) {
    case Op::power:
    case Op::vanishing_power:
      return enclose_power(node, argument, x);
    case Op::log_slope:
      return positive ? power_of_nonnegative(x, -1) : Interval::undefined();
    case Op::log:
      return positive ? monotone(node.op, 0, x) : Interval::undefined();
    case Op::log1p:
      return x.lo > -1 ? monotone(node.op, 0, x) : Interval::undefined();
    case Op::asin:
      return x.magnitude() <= 1 ? monotone(node.op, 0, x) : Interval::undefined();
    case Op::sigmoid:
    case Op::tanh:
    case Op::erf:
      return meet(monotone(node.op, 0, x), {-1, 1});
    case Op::bell:
    case Op::log_cosh:
    case Op::cosh:
      return monotone(node.op, 0, absolute(x));
    case Op::sin:
      return wave(node.op, std::numbers::pi / 2, x);
    case Op::cos:
      return wave(node.op, 0, x);
    case Op::abs:
      return absolute(x);
    case Op::sign:
      return {x.lo > 0 ? 1.0 : -1.0, x.hi < 0 ? -1.0 : 1.0};
    case Op::impulse:
      return {0, x.holds(0) ? infinity : 0};
    default:
      return monotone(node.op, 0, x);
  }
}

}  // namespace

Interval power_of_nonnegative(Interval base, double exponent) {
  const auto square = [](double x) { return x == 0 ? 0 : not_underflowed(x * x); };
  if (exponent == 2) return outward(square(base.lo), square(base.hi));
  // Adding 0 turns a negative zero, whose odd negative powers are -infinity, into a positive one.
  return monotone(Op::power, exponent, {base.lo + 0.0, base.hi + 0.0});
}

Interval enclose(const Graph& graph, const Node& node, Interval first, Interval second) {
  if (!first.defined() || !second.defined()) return Interval::undefined();
  Interval result;
  if (node.op == Op::product) {
    result = first * second;
  } else if (node.op == Op::maximum) {
    result = {std::max(first.lo, second.lo), std::max(first.hi, second.hi)};
  } else if (node.op == Op::log_add_exp) {
    result = enclose_log_add_exp(first, second);
  } else {
    result = enclose_unary(node, graph[node.first()], first);
  }
  if (node.nonnegative() && result.lo < 0) result.lo = 0;
  return result;
}

Enclosure::Enclosure(const Graph& graph, const std::vector<NodeId>& roots) : graph_(graph) {
  const std::vector<NodeId> ids = graph.reachable(roots);
  const auto step_of = [&](NodeId id) {
    return static_cast<int>(std::lower_bound(ids.begin(), ids.end(), id) - ids.begin());
  };
  for (const NodeId id : ids) {
    steps_.push_back({&graph[id], graph[id].operands});
    for (Operand& operand : steps_.back().operands) operand.node = step_of(operand.node);
  }
  for (const NodeId root : roots) roots_.push_back(step_of(root));
  values_.resize(ids.size());
}

Interval Enclosure::step_range(std::size_t step, std::span<const Interval> box,
                               std::span<const Interval> earlier) const {
  const auto& [node, operands] = steps_[step];
  if (node->op == Op::variable) return box[static_cast<std::size_t>(node->number)];
  if (node->op != Op::constant && node->op != Op::sum) {
    return enclose(graph_, *node, earlier[operands.front().node], earlier[operands.back().node]);
  }
  Interval sum = Interval::point(node->number);
  for (const Operand& term : operands) sum = sum + term.weight * earlier[term.node];
  return sum;
}

void Enclosure::evaluate(std::span<const Interval> box) {
  for (std::size_t k = 0; k < steps_.size(); ++k) values_[k] = step_range(k, box, values_);
}

double Enclosure::operations() const {
  double count = 0;
  for (const Step& step : steps_) count += static_cast<double>(step.operands.size());
  return count;
}

}  // namespace gaussgap::proof
