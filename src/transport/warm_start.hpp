#pragma once

#include <optional>

#include "transport/lattice.hpp"

namespace gaussgap::transport {

struct EarlierPlan {
  Lattice lattice;
  Plan plan;
};

/// A feasible plan of `problem` that is mostly the earlier one, whose arcs come first. None if the
/// lattice differs, or the masses have changed so much that the coarse levels give a better start.
std::optional<Plan> carry_over(const EarlierPlan& earlier, const Problem& problem);

}  // namespace gaussgap::transport
