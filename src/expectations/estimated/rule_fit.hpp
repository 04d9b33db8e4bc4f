#pragma once

#include "expectations/estimated/vector_field.hpp"
#include "gaussian/quadrature/quadrature_rules.hpp"

// Fits of a vector field by rules that are fixed in advance.
namespace gaussgap {

/// The smaller of the product and sparse rules that are exact up to a total degree; null if both
/// are too large to use at every step of a flow.
const QuadratureRule* exact_rule(int degree, Index dimension);

/// Reports no errors.
FieldFit fit_by_rule(const VectorField& field, const Vector& mean, const Matrix& factor,
                     const QuadratureRule& rule, const FitRequest& request);

/// The mean of independent fits, with errors from their spread.
FieldFit mean_of_replicates(const std::vector<FieldFit>& fits);

/// By randomised quasi-Monte Carlo. The errors are three standard errors.
FieldFit fit_by_sampling(const VectorField& field, const Vector& mean, const Matrix& factor,
                         const FitRequest& request);

}  // namespace gaussgap
