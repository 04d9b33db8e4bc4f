#pragma once

#include <optional>
#include <vector>

#include "formula/formula.hpp"
#include "gaussian/gaussian.hpp"
#include "target/expectations.hpp"

namespace gaussgap {

/// A quadratic plus a polynomial in q = |rows (x - origin)|^2, such as |x|^2 / 2 + |x|^4. It has no
/// small terms for quadrature to use, but its expectations follow from the cumulants of q.
class RadialPolynomial {
 public:
  static std::optional<RadialPolynomial> find(const Formula& potential);

  Expectations expectations(const Gaussian& law, bool residual) const;

 private:
  RadialPolynomial() = default;

  Matrix hessian_;  ///< of the quadratic
  Vector linear_;
  Matrix metric_;  ///< rows' rows
  Vector origin_;
  std::vector<double> slope_;  ///< the polynomial's derivative in q, by rising powers
};

}  // namespace gaussgap
