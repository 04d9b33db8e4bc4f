#pragma once

#include <optional>

#include "formula/formula.hpp"
#include "formula/proof/constants.hpp"
#include "numerics/interval/interval.hpp"

// Constants that hold on all of R^d for the formula with its numbers as they were rounded; terms
// that cancel to within rounding count as cancelling. docs/theory/constants.md has the rules. The
// moment profile is about `center` if one is given.
namespace gaussgap::proof {

Constants prove_potential(const Formula& potential, const std::optional<Vector>& center = {});

/// The drift's last variable is the time, from 0 to `horizon`.
Constants prove_drift(const Formula& drift, double horizon,
                      const std::optional<Vector>& center = {});

/// The same for these times alone.
Constants prove_drift_during(const Formula& drift, Interval times,
                             const std::optional<Vector>& center);

/// The same for a potential that depends on time too, with minus its gradient as the `drift`.
Constants prove_moving_potential(const Formula& potential, const Formula& drift, double horizon,
                                 const std::optional<Vector>& center = {});

/// The greater of two convex functions, of which the first may be missing.
std::function<double(double)> greater_profile(std::function<double(double)> first,
                                              std::function<double(double)> second);

}  // namespace gaussgap::proof
