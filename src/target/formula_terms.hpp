#pragma once

#include <vector>

#include "target/formula/formula.hpp"
#include "target/potential.hpp"

namespace gaussgap {

/// A potential as its quadratic part plus parts in as few affine forms as each needs. Empty if
/// that is no simpler than the whole.
std::vector<PotentialTerm> split_into_terms(const Formula& potential);

}  // namespace gaussgap
