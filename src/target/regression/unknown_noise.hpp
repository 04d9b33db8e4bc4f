#pragma once

#include "target/regression/data_model.hpp"
#include "target/regression/row_loss.hpp"

namespace gaussgap {

/// A linear regression whose last coordinate is s = log sigma. Its likelihood is the sum over the
/// rows of weight (s + exp(-2 s) (offset + x . theta - y)^2 / 2), which is not convex. It keeps
/// only a triangular root of the data, so no cost grows with the rows.
class UnknownNoise final : public DataModel {
 public:
  /// The prior and the names cover s too. Throws InputError if the posterior is improper.
  UnknownNoise(RegressionRows rows, Prior prior, std::vector<std::string> names);

  void value_and_gradient(const PointsIn& points, VectorOut values,
                          MatrixOut gradients) const override;
  void hessian(const PointsIn& points, MatrixOut hessians) const override;
  const Constants& constants() const override { return constants_; }
  FactoredGaussian first_guess() const override;

 private:
  struct Whitened;

  Index coefficients() const { return dimension() - 1; }
  void require_proper(Index rows) const;
  WhitenedFit likelihood_fit(const FactoredGaussian& law, const Communicator& ranks) const override;
  Vector likelihood_residual_squares(const FactoredGaussian& law,
                                     const Communicator& ranks) const override;

  /// The weighted sum of squares is |root_ theta - fitted_|^2.
  Matrix root_;
  Vector fitted_;
  double total_weight_;
  Constants constants_;
};

}  // namespace gaussgap
