#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>
#include <vector>

#include "target/formula/graph.hpp"

namespace gaussgap::proof {

using formula::Graph;
using formula::Node;
using formula::NodeId;
using formula::Op;
using formula::Operand;

inline constexpr double infinity = std::numeric_limits<double>::infinity();
inline constexpr double epsilon = std::numeric_limits<double>::epsilon();

/// Holds every value of an expression over a set. Operations round outwards and take 0 times
/// infinity as 0. The ends are NaN if the expression may be undefined somewhere in the set.
struct Interval {
  double lo = -infinity;
  double hi = infinity;

  static Interval point(double x) { return {x, x}; }
  static Interval undefined() { return point(std::numeric_limits<double>::quiet_NaN()); }
  /// x, give or take a fraction of itself.
  static Interval around(double x, double fraction) {
    return {x - fraction * std::abs(x), x + fraction * std::abs(x)};
  }

  bool defined() const { return lo <= hi; }
  bool finite() const { return std::isfinite(lo) && std::isfinite(hi); }
  bool holds(double x) const { return lo <= x && x <= hi; }
  double width() const { return hi - lo; }
  double middle() const { return lo / 2 + hi / 2; }
  double magnitude() const { return defined() ? std::max(-lo, hi) : infinity; }
  /// The whole line in place of an undefined interval.
  Interval or_anything() const { return defined() ? *this : Interval{}; }
};

Interval operator+(Interval first, Interval second);
Interval operator*(Interval first, Interval second);
inline Interval operator-(Interval x) { return {-x.hi, -x.lo}; }
inline Interval operator-(Interval first, Interval second) { return first + -second; }
inline Interval operator*(double factor, Interval x) { return Interval::point(factor) * x; }

Interval hull(Interval first, Interval second);
/// The sharper of two enclosures of the same values. One that is defined proves the values so.
Interval meet(Interval first, Interval second);
/// For a base that is not negative; 0 to a negative power is infinite.
Interval power_of_nonnegative(Interval base, double exponent);

/// The enclosure of a node that is neither a sum nor a leaf, from those of its operands.
Interval enclose(const Graph& graph, const Node& node, Interval first, Interval second);

/// Encloses some expressions over boxes. The graph must outlive it.
class Enclosure {
 public:
  /// A node, with its operands numbered by their steps.
  struct Step {
    const Node* node;
    std::vector<Operand> operands;
  };

  Enclosure(const Graph& graph, const std::vector<NodeId>& roots);

  /// Evaluates all the roots, with one interval a variable.
  void evaluate(std::span<const Interval> box);
  Interval operator[](std::size_t root) const { return values_[roots_[root]]; }
  /// The first root, of an expression in one variable.
  Interval operator()(Interval x) {
    evaluate({&x, 1});
    return (*this)[0];
  }

  const std::vector<Step>& steps() const { return steps_; }
  /// The step of each root.
  const std::vector<int>& roots() const { return roots_; }
  /// Encloses one step over a box, given enclosures of the steps before it.
  Interval step_range(std::size_t step, std::span<const Interval> box,
                      std::span<const Interval> earlier) const;

 private:
  const Graph& graph_;
  std::vector<Step> steps_;
  std::vector<int> roots_;
  std::vector<Interval> values_;
};

}  // namespace gaussgap::proof
