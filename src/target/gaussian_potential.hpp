#pragma once

#include "formula/formula.hpp"
#include "formula/graph.hpp"
#include "target/potential.hpp"

namespace gaussgap {

/// V = (x - m)' inv(covariance) (x - m) / 2.
class GaussianPotential final : public Potential {
 public:
  explicit GaussianPotential(const Gaussian& law);

  Index dimension() const override { return mean_.size(); }
  void gradient(const PointsIn& points, MatrixOut gradients) const override;
  void hessian(const PointsIn& points, MatrixOut hessians) const override;
  void value_and_gradient(const PointsIn& points, VectorOut values,
                          MatrixOut gradients) const override;
  const Constants& constants() const override { return constants_; }
  Regularity regularity() const override { return {.degree = 1}; }
  const Formula* formula() const override;
  std::optional<Expectations> expectations(const Gaussian& law, const ExpectationRequest& request,
                                           const Communicator& ranks) const override;

  const Vector& mean() const { return mean_; }
  const Matrix& precision() const { return precision_; }
  /// Writes V into a graph whose variables are the coordinates.
  formula::NodeId write(formula::Graph& graph) const;

 private:
  Vector mean_;
  Matrix precision_;
  Constants constants_;
  mutable std::optional<Formula> formula_;  ///< made when first asked for
};

}  // namespace gaussgap
