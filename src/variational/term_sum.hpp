#pragma once

#include <vector>

#include "variational/lazy_tip.hpp"
#include "variational/vector_field.hpp"

namespace gaussgap {

/// The expectations of a potential that is a sum of low-dimensional terms. The mean and the slope
/// add up. The terms' residuals are correlated; their products come from Hermite expansions.
class TermSum {
 public:
  TermSum(const std::vector<PotentialTerm>& terms, Index dimension);

  struct Result {
    Expectations expectations;
    /// How much of the sum of residual_squares only bounds the part of the expansions left out.
    double overestimate = 0;
  };
  /// Local to a rank.
  Result operator()(const Gaussian& law, const ExpectationRequest& request) const;

 private:
  /// Terms that depend on the same subspace, in its orthonormal coordinates.
  struct Group {
    Index first_row = 0;  ///< in bases_
    Matrix basis;         ///< one direction a row
    std::vector<PotentialTerm> members;
    Regularity regularity;
    LazyTip tip = {};
    std::vector<LineFeature> features = {};

    Index size() const { return basis.rows(); }
    double value(const Vector& point) const;
    void gradient(const PointsIn& points, MatrixOut gradients) const;
  };
  struct ResidualExpansion;
  class Pass;

  void add_to_group(const PotentialTerm& term);

  std::vector<PotentialTerm> quadratics_;
  Matrix quadratic_hessian_;
  std::vector<Group> groups_;  ///< polynomials first
  Matrix bases_;               ///< all the groups' directions
};

/// Fills in the residual of `expectations` from estimates of the squares and of their errors.
void set_residual(Expectations& expectations, const Vector& squares, const Vector& errors);

/// The diagonal of directions' matrix directions.
Vector quadratic_forms(const Matrix& matrix, const Matrix& directions);

}  // namespace gaussgap
