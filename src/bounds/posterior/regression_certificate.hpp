#pragma once

#include "bounds/posterior/certificate.hpp"
#include "target/regression/regression.hpp"

namespace gaussgap {

/// Collective. The bounds and the estimate from one-dimensional expectations of each row, for the
/// law of this very factor, whose columns must be about orthogonal. Each column of `levers` is
/// factor' b for a margin b . theta. `known` is any bound on the whitened W2 so far.
Certificate certify_regression(const Regression& model, double beta, const FactoredGaussian& law,
                               const Matrix& levers, double known, const Communicator& ranks);

/// About the most memory that it needs on one rank.
double regression_certificate_bytes(const Regression& model);

}  // namespace gaussgap
