#pragma once

#include <optional>
#include <vector>

#include "formula/proof/constants.hpp"
#include "formula/proof/pieces.hpp"

namespace gaussgap::proof {

/// The best constants that follow from any of several decompositions of one field. The moment
/// profile is about `center` if one is given.
Constants assemble(const std::vector<Decomposition>& decompositions,
                   const std::optional<Vector>& center);

/// What `prove` returns, or no constants if a number that it derives from the formula overflows.
Constants unless_overflowing(const std::function<Constants()>& prove);

}  // namespace gaussgap::proof
