#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "formula/proof/constants.hpp"
#include "gaussian/gaussian.hpp"
#include "target/expectations.hpp"

namespace gaussgap {

/// What a quadrature rule may assume of a field.
struct Regularity {
  /// The degree of grad V or of the drift, if it is a polynomial.
  std::optional<int> degree;
  /// Whether the field may jump or bend sharply (abs, max), which a pointwise Hessian misses.
  bool kinks = false;

  /// Whether the field is known to be affine, as that of a quadratic V is.
  bool is_affine() const { return degree && *degree <= 1; }
};

class Formula;
class MixturePotential;
class Potential;
class Regression;

/// One summand of V(x) = sum of part(projection x), with few rows in each projection.
struct PotentialTerm {
  Matrix projection;
  std::shared_ptr<const Potential> part;
};

/// A potential V on R^d, evaluated at batches of n points. Evaluation is local to a rank; where V
/// is undefined the results are not finite, and the caller names the point.
class Potential {
 public:
  virtual ~Potential() = default;

  virtual Index dimension() const = 0;
  virtual void value(const PointsIn& points, VectorOut values) const {
    Matrix gradients(points.rows(), dimension());
    value_and_gradient(points, values, gradients);
  }
  /// `gradients` is n x d.
  virtual void gradient(const PointsIn& points, MatrixOut gradients) const {
    Vector values(points.rows());
    value_and_gradient(points, values, gradients);
  }
  /// `hessians` is n x d^2, with entry (i, j) in column i d + j.
  virtual void hessian(const PointsIn& points, MatrixOut hessians) const = 0;
  virtual void value_and_gradient(const PointsIn& points, VectorOut values,
                                  MatrixOut gradients) const = 0;

  virtual const Constants& constants() const = 0;
  virtual Regularity regularity() const { return {}; }
  /// V as a sum of low-dimensional parts; empty if it is not known to be one.
  virtual std::vector<PotentialTerm> terms() const { return {}; }
  /// V as a formula, which intervals can enclose; null for a regression, a library, or a mixture
  /// too large to write out. It lasts as long as this potential.
  virtual const Formula* formula() const { return nullptr; }
  /// Its rows, if it is a sum over data; its components, if it is a mixture. Otherwise null.
  virtual const Regression* regression() const { return nullptr; }
  virtual const MixturePotential* mixture() const { return nullptr; }
  /// The names of the coordinates; empty for x0, x1, ...
  virtual std::vector<std::string> coordinate_names() const { return {}; }

  /// The expectations by a route of this potential's own, if it has one. Collective.
  virtual std::optional<Expectations> expectations(const Gaussian& /*law*/,
                                                   const ExpectationRequest& /*request*/,
                                                   const Communicator& /*ranks*/) const {
    return std::nullopt;
  }
};

inline double value_at(const Potential& potential, const Vector& point) {
  Vector value(1);
  potential.value(point.transpose(), value);
  return value[0];
}

}  // namespace gaussgap
