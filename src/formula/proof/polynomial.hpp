#pragma once

#include <map>
#include <optional>
#include <vector>

#include "formula/proof/enclosure.hpp"
#include "numerics/algebra/linear_algebra.hpp"

namespace gaussgap::proof {

/// A polynomial multiplied out. A coefficient that cancels to within rounding counts as 0.
class Polynomial {
 public:
  /// The indices of the variables, rising, each as often as its power.
  using Monomial = std::vector<int>;
  struct Coefficient {
    double value = 0;
    double gross = 0;  ///< the sum of the sizes of its contributions
    double rounding() const { return 64 * epsilon * (gross - std::abs(value)); }
  };

  Polynomial() = default;
  Polynomial(const Monomial& monomial, double value) { add(monomial, {value, std::abs(value)}); }

  /// Nothing if the node is no polynomial, or multiplying it out is too much work.
  static std::optional<Polynomial> expand(const Graph& graph, NodeId root);

  const std::map<Monomial, Coefficient>& terms() const { return terms_; }
  Coefficient operator[](const Monomial& monomial) const;
  int degree() const;
  NodeId node(Graph& graph) const;

  void add(double weight, const Polynomial& other);
  Polynomial operator*(const Polynomial& other) const;

 private:
  void add(const Monomial& monomial, Coefficient coefficient);

  std::map<Monomial, Coefficient> terms_;
};

/// constant + linear . x + x' hessian x / 2, in the variables `support`.
struct Quadratic {
  /// `support` rises, and holds all the variables of the polynomial, whose degree is at most 2.
  Quadratic(const Polynomial& polynomial, const std::vector<int>& support);

  Matrix hessian;
  Vector linear;
  double constant = 0;
};

/// The polynomial as a sum of powers of one quadratic, plus another quadratic, if it is one.
std::optional<NodeId> as_powers_of_quadratic(Graph& graph, Polynomial polynomial);

}  // namespace gaussgap::proof
