#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <unordered_map>
#include <vector>

namespace gaussgap::formula {

using NodeId = int;

enum class Op : std::uint8_t {
  constant,  ///< `number`
  variable,  ///< the one of index `number`
  sum,       ///< `number` plus the weighted operands
  product,
  maximum,
  log_add_exp,  ///< log(exp(a) + exp(b))
  power,        ///< to the exponent `number`
  /// A negative power from the derivative of a root of something that is never negative. It
  /// counts as 0 at 0, where the other factors of the chain rule vanish.
  vanishing_power,
  log_slope,  ///< 1 / a, but undefined wherever log(a) is
  exp,
  expm1,
  log,
  log1p,
  sigmoid,
  bell,  ///< sigmoid(a) sigmoid(-a), the sigmoid's derivative
  log_cosh,
  sin,
  cos,
  sinh,
  cosh,
  tanh,
  asin,
  atan,
  asinh,
  erf,
  erfc,
  abs,
  sign,
  impulse,  ///< Dirac's delta: 0 at any point, but unbounded over an interval that holds 0
};

/// What a node's form shows of its values, wherever it is defined.
enum class Positivity : std::uint8_t { unknown, nonnegative, positive };

struct Operand {
  NodeId node = 0;
  double weight = 1;  ///< differs from 1 only in a sum
  bool operator==(const Operand&) const = default;
};

struct Node {
  Op op = Op::constant;
  double number = 0;
  std::vector<Operand> operands = {};

  // The graph derives the rest.
  Positivity positivity = Positivity::unknown;
  std::optional<int> degree = {};  ///< at least its degree, if it is written as a polynomial
  int depth = 0;

  NodeId first() const { return operands.front().node; }
  NodeId second() const { return operands.back().node; }
  bool nonnegative() const { return positivity != Positivity::unknown; }
  bool positive() const { return positivity == Positivity::positive; }
  bool degree_at_most(int limit) const { return degree && *degree <= limit; }
};

/// The value of an operation other than a sum or a leaf. Unary ones ignore `second`.
double scalar_value(Op op, double number, double first, double second);

/// A node's degree as a polynomial, given those of its operands. Very high ones count as none.
std::optional<int> degree_from(const Node& node,
                               const std::function<std::optional<int>(NodeId)>& degree_of);

/// Expressions that share every common part. Operands precede their users, and references to nodes
/// stay valid. Builders simplify, and throw InputError if a constant is not finite.
class Graph {
 public:
  const Node& operator[](NodeId id) const { return nodes_[id]; }

  NodeId constant(double value);
  NodeId variable(int index);
  NodeId sum(const std::vector<Operand>& terms, double offset = 0);
  NodeId scaled(double factor, NodeId id) { return sum({{id, factor}}); }
  NodeId difference(NodeId first, NodeId second) { return sum({{first, 1}, {second, -1}}); }
  NodeId product(NodeId first, NodeId second);
  NodeId power(NodeId base, double exponent);
  NodeId vanishing_power(NodeId base, double exponent);
  /// `op` is maximum or log_add_exp.
  NodeId join(Op op, NodeId first, NodeId second);
  /// `op` is log_slope or one after it.
  NodeId apply(Op op, NodeId argument);
  /// The operation of `pattern`, which may be of another graph, on other operands.
  NodeId rebuild(const Node& pattern, const std::vector<Operand>& operands);

  /// Copies `root` from another graph, stopping at the nodes for which `replace` has an answer.
  NodeId import(const Graph& source, NodeId root,
                const std::function<std::optional<NodeId>(NodeId)>& replace);

  /// The node as a factor times a node that is not itself a multiple.
  Operand unscaled(NodeId id) const;
  /// The roots and all that they use, rising.
  std::vector<NodeId> reachable(const std::vector<NodeId>& roots) const;
  /// The indices of the variables that the roots use, rising.
  std::vector<int> support(const std::vector<NodeId>& roots) const;
  bool uses(const std::vector<NodeId>& roots, Op op) const;
  /// The terms of `root` with all nested sums opened, but for the constant, which is added to
  /// `constant` if that is given.
  std::vector<Operand> summands(NodeId root, double* constant = nullptr) const;

 private:
  NodeId intern(Node node);

  std::deque<Node> nodes_;
  std::unordered_multimap<std::size_t, NodeId> by_hash_;
};

struct Expressions {
  Graph graph;
  std::vector<NodeId> roots;
  int variables = 0;
};

/// A copy of `roots` alone, as expressions of the variables `support` (rising), numbered from 0.
Expressions extract(const Graph& graph, const std::vector<NodeId>& roots,
                    const std::vector<int>& support);

}  // namespace gaussgap::formula
