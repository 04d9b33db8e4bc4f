#pragma once

#include <vector>

#include "expectations/estimated/exponential_polynomial.hpp"
#include "expectations/estimated/subspace_terms.hpp"

namespace gaussgap {

/// The expectations of a field that is a sum of low-dimensional terms. The mean and the slope
/// add up. The terms' residuals are correlated; their products come from Hermite expansions.
class TermSum {
 public:
  TermSum(const std::vector<PotentialTerm>& terms, Index dimension,
          std::optional<ExponentialPolynomial> closed = {});
  TermSum(std::vector<SubspaceTerms> groups, Index dimension);

  struct Result {
    Expectations expectations;
    /// How much of the sum of residual_squares only bounds the part of the expansions left out.
    double overestimate = 0;
    bool narrow = false;  ///< whether the residual includes that of a narrow feature
  };
  /// Local to a rank.
  Result operator()(const Gaussian& law, const ExpectationRequest& request, double time = 0) const;

 private:
  struct Group : SubspaceTerms {
    Index first_row = 0;  ///< in bases_ and outputs_
  };
  struct ResidualExpansion;
  class Pass;

  std::vector<PotentialTerm> quadratics_;
  Matrix quadratic_hessian_;
  std::optional<ExponentialPolynomial> closed_;  ///< the terms with closed forms
  std::vector<Group> groups_;                    ///< polynomials first
  Matrix bases_, outputs_;                       ///< all the groups'
};

/// Fills in the residual of `expectations` from estimates of the squares and of their errors.
void set_residual(Expectations& expectations, const Vector& squares, const Vector& errors);

/// The diagonal of directions' matrix directions.
Vector quadratic_forms(const Matrix& matrix, const Matrix& directions);

}  // namespace gaussgap
