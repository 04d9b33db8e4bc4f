#pragma once

#include <functional>
#include <optional>

#include "target/whitened.hpp"
#include "variational/expectations.hpp"

namespace gaussgap {

/// The fit of beta V under a law. It throws ComputeError where that is undefined.
using FitFunction = std::function<WhitenedFit(const FactoredGaussian&)>;

/// Descends KL(q | exp(-beta V)) from `start` to a Gaussian with E grad = 0 and E hess = I in its
/// own whitened coordinates. The steps are the same in any linear coordinates, so the scales of the
/// target do not matter. Throws ComputeError if it finds none. As collective as `fit`.
FactoredGaussian descend_to_optimum(const FitFunction& fit, FactoredGaussian start);

/// Collective. The Gaussian at which the flow of a potential comes to rest. Where there may be
/// several, `start` chooses among them.
FactoredGaussian optimal_gaussian(const Dynamics& dynamics, const std::optional<Gaussian>& start,
                                  const Communicator& ranks);

/// The fit of beta V from the expectations of V under the same law, with `factor` as its factor.
WhitenedFit whiten(const Expectations& field, const Matrix& factor, double beta);

}  // namespace gaussgap
