#pragma once

#include <functional>

#include "base/errors.hpp"
#include "expectations/estimated/narrow_features.hpp"
#include "target/potential.hpp"

namespace gaussgap {

/// A map g from R^d to itself, evaluated at batches of points.
struct VectorField {
  std::function<void(const PointsIn& points, MatrixOut values)> evaluate;
  Regularity regularity;
  bool is_gradient = false;
  /// Where the field is likeliest to be singular; may be empty.
  std::function<Vector()> tip = {};
  const NarrowFeatures* features = nullptr;
  double time = 0;  ///< for those
  /// The function whose gradient it is, if that has kinks across surfaces; otherwise empty.
  std::function<void(const PointsIn& points, VectorOut values)> potential = {};

  /// g(mean + factor z) for each row z of `nodes`. Throws NonFiniteField.
  void at_nodes(const PointsIn& nodes, const Vector& mean, const Matrix& factor,
                MatrixOut values) const;
};

class NonFiniteField : public ComputeError {
 public:
  NonFiniteField(bool gradient, const Vector& where)
      : ComputeError("{} is not finite at x = {}",
                     gradient ? "the gradient of the potential" : "the drift or the diffusion",
                     format_point(where)),
        is_gradient(gradient),
        point(where) {}

  bool is_gradient;
  Vector point;
};

struct FitRequest {
  double tolerance = 1e-8;
  bool residual = false;
  Index samples = 0;  ///< as in ExpectationRequest
  /// With the residual, its Hermite coefficients up to this order.
  int hermite_order = 1;
  /// For each component, a spread of other fields beside which this one's errors will stand.
  Vector other_spreads = {};
};

/// g(m + L z) = mean + slope z + r(z), with r orthogonal to affine functions of a standard normal
/// z.
struct FieldFit {
  Vector mean;
  Matrix slope;
  double fit_error = 0;   ///< covers the Euclidean norm of the errors of both
  Matrix residual;        ///< E r r'
  Matrix residual_error;  ///< entry by entry
  Matrix hermite;         ///< of r, one row a polynomial of the HermiteBasis
  double hermite_error = 0;
  bool statistical = false;
  bool converged = true;

  void take_affine_part_if_better(const FieldFit& other) {
    if (!(other.fit_error < fit_error)) return;
    mean = other.mean;
    slope = other.slope;
    fit_error = other.fit_error;
  }
};

/// Fits `field` under N(mean, factor factor'), with `factor` square. Local to a rank.
FieldFit fit_field(const VectorField& field, const Vector& mean, const Matrix& factor,
                   const FitRequest& request);

/// slope inv(factor): a slope in z as a slope in x.
Matrix unwhitened(const Matrix& slope, const Matrix& factor);

}  // namespace gaussgap
