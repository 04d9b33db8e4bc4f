#include "formula/proof/enclosure.hpp"

#include <gtest/gtest.h>

#include <random>

#include "support/ball.hpp"

namespace gaussgap::proof {
namespace {

/// Of every size, and as often a point or narrow as wide.
class RandomIntervals {
 public:
  double number() {
    const double decades = engine_() % 4 == 0 ? 300 : 3;
    return (engine_() % 2 == 0 ? 1 : -1) * std::pow(10.0, decades * (2 * unit() - 1));
  }
  Interval interval() {
    const double first = number();
    const auto kind = engine_() % 3;
    const double second = kind == 0 ? first : kind == 1 ? first * (1 + unit() / 8) : number();
    return {std::min(first, second), std::max(first, second)};
  }
  double within(Interval range) {
    const auto kind = engine_() % 3;
    const double inner = std::clamp(range.lo + unit() * range.width(), range.lo, range.hi);
    return kind == 0 ? range.lo : kind == 1 ? range.hi : inner;
  }

 private:
  double unit() { return std::uniform_real_distribution<double>()(engine_); }

  std::mt19937_64 engine_{1};
};

TEST(Interval, SumsAndProductsHoldArbsValues) {
  RandomIntervals random;
  for (int trial = 0; trial < 20'000; ++trial) {
    const Interval first = random.interval();
    const Interval second = random.interval();
    const exact::Ball x = random.within(first);
    const exact::Ball y = random.within(second);
    ASSERT_TRUE((x + y).meets(first + second)) << x.value() << " + " << y.value();
    ASSERT_TRUE((x - y).meets(first - second)) << x.value() << " - " << y.value();
    ASSERT_TRUE((x * y).meets(first * second)) << x.value() << " * " << y.value();
  }
}

TEST(Interval, EveryFunctionHoldsArbsValuesAndIsSharpAtAPoint) {
  RandomIntervals random;
  Graph graph;
  const std::vector<Operand> operands{{graph.variable(0)}, {graph.variable(1)}};
  for (int code = int(Op::product); code <= int(Op::sign); ++code) {
    const auto op = static_cast<Op>(code);
    if (op == Op::vanishing_power) continue;  // It is a power of what is never negative.
    int checked = 0;
    for (int trial = 0; trial < 4000; ++trial) {
      const std::array exponents{2.0, 3.0, 7.0, -1.0, -2.0, 0.5, -0.5, 1.7};
      const Node node{op, exponents[trial % exponents.size()], operands};
      const Interval first = random.interval();
      const Interval second = random.interval();
      const Interval found = enclose(graph, node, first, second);
      const double x = random.within(first);
      const double y = random.within(second);
      const exact::Ball truth = exact::value_of(op, node.number, x, y);
      if (!found.defined() || !truth.finite()) continue;
      ++checked;
      ASSERT_TRUE(truth.meets(found)) << "operation " << code << " at " << x << ", " << y;
      if (first.width() + second.width() == 0 && std::abs(x) + std::abs(y) < 20) {
        ASSERT_LE(found.width(), 1e-11 * std::max(std::abs(truth.value()), 1.0)) << code;
      }
    }
    EXPECT_GT(checked, 1000) << code;
  }
}

}  // namespace
}  // namespace gaussgap::proof
