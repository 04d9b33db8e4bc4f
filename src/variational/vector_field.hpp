#pragma once

#include <functional>

#include "parallel/errors.hpp"
#include "target/line_features.hpp"

namespace gaussgap {

/// A map g from R^d to itself, evaluated at batches of points.
struct VectorField {
  std::function<void(const PointsIn& points, MatrixOut values)> evaluate;
  Regularity regularity;
  bool is_gradient = false;
  /// Where the field is likeliest to be singular; may be empty.
  std::function<Vector()> tip = {};
  std::span<const LineFeature> features = {};  ///< in one dimension

  /// g(mean + factor z) for each row z of `nodes`. Throws NonFiniteField.
  void at_nodes(const PointsIn& nodes, const Vector& mean, const Matrix& factor,
                MatrixOut values) const;
};

class NonFiniteField : public ComputeError {
 public:
  NonFiniteField(bool is_gradient, const Vector& where)
      : ComputeError("{} is not finite at x = {}",
                     is_gradient ? "the gradient of the potential" : "the drift or the diffusion",
                     format_point(where)),
        point(where) {}

  Vector point;
};

struct FitRequest {
  double tolerance = 1e-8;
  bool residual = false;
  Index samples = 0;  ///< as in ExpectationRequest
  /// With the residual, its Hermite coefficients up to this order.
  int hermite_order = 1;
  /// For each component, a spread of other fields beside which this one's errors will stand.
  Vector company = {};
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
};

/// Fits `field` under N(mean, factor factor'), with `factor` square. Local to a rank.
FieldFit fit_field(const VectorField& field, const Vector& mean, const Matrix& factor,
                   const FitRequest& request);

/// slope inv(factor): a slope in z as a slope in x.
Matrix unwhitened(const Matrix& slope, const Matrix& factor);

}  // namespace gaussgap
