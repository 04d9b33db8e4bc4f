#pragma once

#include <optional>

#include "formula/formula.hpp"
#include "formula/proof/constants.hpp"

// Constants that hold on all of R^d for the formula with its numbers as they were rounded; terms
// that cancel to within rounding count as cancelling. docs/constants.md has the rules. The moment
// profile is about `center` if one is given.
namespace gaussgap::proof {

Constants prove_potential(const Formula& potential, const std::optional<Vector>& center = {});

/// The drift's last variable is the time, from 0 to `horizon`.
Constants prove_drift(const Formula& drift, double horizon,
                      const std::optional<Vector>& center = {});

}  // namespace gaussgap::proof
