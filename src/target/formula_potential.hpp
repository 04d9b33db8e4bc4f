#pragma once

#include <map>
#include <optional>
#include <string>

#include "formula/formula.hpp"
#include "target/declared.hpp"
#include "target/potential.hpp"
#include "target/radial_polynomial.hpp"

namespace gaussgap {

/// A potential written as a formula, with exact derivatives.
class FormulaPotential final : public Potential {
 public:
  /// Throws InputError if the text does not parse.
  FormulaPotential(const std::string& text, Index dimension,
                   const std::map<std::string, double>& parameters = {});
  explicit FormulaPotential(Formula formula);

  Index dimension() const override { return value_.variables(); }
  void value(const PointsIn& points, VectorOut values) const override;
  void gradient(const PointsIn& points, MatrixOut gradients) const override;
  void hessian(const PointsIn& points, MatrixOut hessians) const override;
  void value_and_gradient(const PointsIn& points, VectorOut values,
                          MatrixOut gradients) const override;
  const Constants& constants() const override;
  Regularity regularity() const override { return regularity_; }
  std::vector<PotentialTerm> terms() const override;
  const Formula* formula() const override { return &value_; }
  std::optional<Expectations> expectations(const Gaussian& law, const ExpectationRequest& request,
                                           const Communicator& ranks) const override;

  /// Adds to the proved constants. Throws RefutedConstant.
  void declare(const Declared& declared);

 private:
  Formula value_;
  Formula gradient_;
  Regularity regularity_;
  // Made on first use, since many runs never ask for them.
  mutable std::optional<Formula> value_and_gradient_;
  mutable std::optional<Formula> hessian_;
  mutable std::optional<Constants> constants_;
  mutable std::optional<std::optional<RadialPolynomial>> radial_;
};

/// Minus the gradient of a potential in `dimension` coordinates, as a formula of those and then t,
/// on which the potential may depend.
Formula descent_formula(const Formula& potential, Index dimension);

/// Throws InputError if the potential may jump, which no gradient shows.
void require_continuous(const Formula& potential);

/// What a quadrature rule may assume of a field with these components, in its first `axes`
/// variables.
Regularity regularity_of(const Formula& field, Index axes);

/// The thesis's (5.5): V = sqrt(|x - m|^2 + y' inv(covariance) y), where y is x - m with
/// bend ((x0 - m0)^2 - covariance_00) taken from its second coordinate. Needs two or more axes.
Formula banana_formula(const Gaussian& shape, double bend);

}  // namespace gaussgap
