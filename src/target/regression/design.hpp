#pragma once

#include <optional>

#include "gaussian/whitened.hpp"

// Whether a design determines its coefficients.
namespace gaussgap {

/// The upper triangular R with R'R = X' diag(weights) X + diag(ridge), found without forming that
/// product, whose condition is the square of X's.
Matrix triangular_root(const Matrix& design, const Vector& weights, const Vector& ridge);

/// The posterior of a linear model whose rows have these precisions, under normal or flat priors.
/// Its factor is upper triangular.
FactoredGaussian ridge_fit(const Matrix& design, const Vector& responses, const Vector& precisions,
                           const Vector& prior_means, const Vector& prior_precisions);

/// Given the root of X'X: a direction u with X u = 0 up to rounding, if there is one.
std::optional<Vector> collinear_direction(const Matrix& root);

/// A direction along which no row's loss rises, if there is one. The design has full rank and the
/// root `root`; the loss has prepared its rows.
std::optional<Vector> separating_direction(const Matrix& design, const Vector& responses,
                                           const Matrix& root);

}  // namespace gaussgap
