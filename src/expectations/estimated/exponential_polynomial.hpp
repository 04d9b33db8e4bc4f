#pragma once

#include <optional>
#include <vector>

#include "formula/formula.hpp"
#include "gaussian/gaussian.hpp"

namespace gaussgap {

/// A potential that is a polynomial in some affine forms y and their exponentials. The expectations
/// of its gradient have closed forms: under N(m, S), E[Q exp(a . y)] is exp(a . m + a' S a / 2)
/// times E Q under N(m + S a, S), which Isserlis's theorem gives. Local to a rank.
class ExponentialPolynomial {
 public:
  /// Takes all such terms above the quadratic out of `potential`. Nothing, and no change, unless
  /// one of them mixes an exponential with another form, and their number is moderate.
  static std::optional<ExponentialPolynomial> take_from(Formula& potential);

  /// Under one Gaussian, which must outlive it, as must the polynomial.
  class Fit {
   public:
    /// Throws ComputeError if the expectations overflow.
    Fit(const ExponentialPolynomial& polynomial, const Gaussian& law);

    Vector mean;
    Matrix slope;

    /// The mean squares of the residual along the principal axes, and their rounding.
    std::pair<Vector, Vector> residual_squares() const;
    /// Column n has E g h_n(u), for the gradient g and a standard normal u that has these
    /// covariances with x.
    Matrix hermite_coefficients(const Vector& covariances, int order) const;

   private:
    const ExponentialPolynomial& polynomial_;
    const Gaussian& law_;
    Vector means_;  ///< of the forms
    Matrix covariance_;
    Matrix shifts_;   ///< S a, one column an exponential
    Vector heights_;  ///< E exp(a . y)
  };

 private:
  struct Term {
    double coefficient;
    Index exponential;
    std::vector<int> factors;
    std::vector<int> derivatives = {};  ///< the forms in which it has been differentiated
  };

  std::vector<Term> derivatives_of(const std::vector<Term>& terms) const;

  Matrix slopes_;  ///< of the forms, one a row
  Vector offsets_;
  Matrix exponents_;  ///< a, one a column
  std::vector<Term> gradient_, hessian_;
};

}  // namespace gaussgap
