#pragma once

#include "bounds/posterior/certificate.hpp"
#include "target/regression/regression.hpp"

namespace gaussgap {

/// Collective. The bound from the curvature near the Gaussian, and the estimate, from
/// one-dimensional expectations of each row. The columns of the law's factor must be about
/// orthogonal. It leaves out the errors of the coordinates.
Certificate certify_regression(const Regression& model, double beta, const FactoredGaussian& law,
                               const Communicator& ranks);

}  // namespace gaussgap
