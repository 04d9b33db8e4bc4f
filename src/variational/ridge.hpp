#pragma once

#include <optional>

#include "variational/vector_field.hpp"

namespace gaussgap {

/// The few whitened directions along which a gradient field bends, if it is affine along all
/// others, as that of a mixture with a shared covariance is. Only those need quadrature.
class Ridge {
 public:
  /// Looks at fixed probes from half a standard deviation to far into the tails. `rounding` is that
  /// of a point, in standard deviations.
  static std::optional<Ridge> find(const VectorField& field, const Vector& mean,
                                   const Matrix& factor, double rounding);

  /// Orthonormal columns.
  const Matrix& directions() const { return directions_; }
  /// The fit in all directions, from the one along these.
  FieldFit widen(FieldFit along, const Matrix& factor) const;

 private:
  Ridge(Matrix directions, Matrix curvature)
      : directions_(std::move(directions)), curvature_(std::move(curvature)) {}

  Matrix directions_;
  Matrix curvature_;  ///< the whitened Hessian, right only between the other directions
};

}  // namespace gaussgap
