#pragma once

#include "formula/formula.hpp"
#include "formula/proof/refute.hpp"

namespace gaussgap::proof {

/// Where the argument of some function in the formula is -1, 0 or 1, or comes nearest to that.
std::vector<Landmark> landmarks_of(const Formula& field);

/// The field sign times `field`. With a horizon its last variable is the time.
Suspect formula_suspect(const Formula& field, double sign = 1, std::optional<double> horizon = {});

/// A point where a denominator vanishes and the potential jumps, as x / abs(x) does at 0. Its
/// gradient shows nothing there, so every method would follow another potential.
std::optional<Vector> find_jump(const Formula& potential);

}  // namespace gaussgap::proof
