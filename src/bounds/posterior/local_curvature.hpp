#pragma once

#include <vector>

#include "base/index.hpp"

// The theorem of docs/theory/posterior.md. U is beta V in the whitened coordinates of a Gaussian q,
// and is convex; the bounds are on W2 between q and exp(-U) in those coordinates, and cover their
// own rounding.
namespace gaussgap {

/// How far U is from |z|^2 / 2, on average under q.
struct Misfit {
  double gradient = 0;        ///< at least |E grad U|
  double hessian_square = 0;  ///< tau^2
};

/// 0.25 * 1.1^j for j = 0, ..., 70.
const std::vector<double>& curvature_radii();

/// Given hess U >= curvature I everywhere, with a positive curvature.
double bound_from_global_curvature(const Misfit& misfit, double curvature);

/// Given hess U >= curvatures[j] I within each of curvature_radii(), and `pull` >= |grad U(0)|. It
/// is infinite if these do not show that exp(-U) has a finite variance.
double bound_from_local_curvature(const Misfit& misfit, Index dimension,
                                  const std::vector<double>& curvatures, double pull);

/// P(chi^2 > threshold), rounded up.
double chi_square_tail(Index degrees, double threshold);

}  // namespace gaussgap
