#pragma once

#include <memory>
#include <vector>

#include "target/potential.hpp"

namespace gaussgap {

/// The summands of V in some coordinates, which no other summand has.
struct IndependentBlock {
  std::vector<int> axes;                  ///< rising
  std::shared_ptr<const Potential> part;  ///< of those coordinates alone
};

/// V, but for a constant, as a sum over two or more blocks; empty if no formula shows it so.
std::vector<IndependentBlock> independent_blocks(const Potential& potential);

}  // namespace gaussgap
