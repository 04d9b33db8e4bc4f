#pragma once

#include "numerics/interval/interval.hpp"
#include "target/dynamics.hpp"

// Proved relative entropies of a Gaussian. Local to a rank.
namespace gaussgap {

/// At least KL(first | second).
double gaussian_entropy(const Gaussian& first, const Gaussian& second);

/// At least KL(law | exp(-beta V) / Z). Infinite unless V is a formula in one or two dimensions,
/// and is a definite quadratic plus terms whose exponential has a finite enclosed mean.
double entropy_to_target(const Gaussian& law, const Formula& potential, double beta);

/// Holds the mean of a formula, and aims to be within `slack` of it. It may be the whole line.
Interval enclosed_mean(const Formula& function, const Gaussian& law, double slack);

/// The same mean by the cubature rule, which may be far off.
double rough_mean(const Formula& function, const Gaussian& law);

}  // namespace gaussgap
