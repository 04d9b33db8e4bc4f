#pragma once

#include <functional>

#include "expectations/estimated/expectations.hpp"
#include "gaussian/whitened.hpp"

namespace gaussgap {

/// The fit of beta V under a law. It throws ComputeError where that is undefined.
using FitFunction = std::function<WhitenedFit(const FactoredGaussian&)>;

/// Descends KL(q | exp(-beta V)) from `start` to a Gaussian with E grad = 0 and E hess = I in its
/// own whitened coordinates, to within `goal` or as closely as the fit allows. The steps are the
/// same in any linear coordinates, so the scales of the target do not matter. Throws ComputeError
/// if it finds none. As collective as `fit`.
FactoredGaussian descend_to_optimum(const FitFunction& fit, FactoredGaussian start,
                                    double goal = 1e-11);

/// The same from a good start, by whitening with the mean Hessian again and again. Those steps cost
/// little besides the fit, and keep a factor upper triangular. If they stall, the descent takes
/// over.
FactoredGaussian iterate_to_optimum(const FitFunction& fit, FactoredGaussian start, double goal);

/// The fit of beta V from the expectations of V under the same law, with `factor` as its factor.
WhitenedFit whiten(const Expectations& field, const Matrix& factor, double beta);

}  // namespace gaussgap
