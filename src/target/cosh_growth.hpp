#pragma once

#include <limits>

#include "numerics/interval/interval.hpp"

// How fast the mean of cosh(theta y) can grow, where y is the distance from a centre.
namespace gaussgap {

/// Covers the few operations in double precision that make a growth rate or a logarithm.
inline constexpr double growth_rounding = 16 * std::numeric_limits<double>::epsilon();

/// The distances y between two spheres, and a lower bound on the pull there.
struct Shell {
  Interval distances;
  double pull;
};

/// The most that the generator multiplies cosh(theta y) by on a shell. `noise` is the tail lemma's
/// l, and `sideways` its T - l.
double growth_on(const Shell& shell, double theta, double noise, double sideways);

/// At least log cosh(x), for x >= 0.
double log_cosh_above(double x);

}  // namespace gaussgap
