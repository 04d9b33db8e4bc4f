#pragma once

#include <memory>
#include <vector>

#include "target/dynamics.hpp"

namespace gaussgap {

/// The summands of V in some coordinates, which no other summand has.
struct IndependentBlock {
  std::vector<int> axes;                  ///< rising
  std::shared_ptr<const Potential> part;  ///< of those coordinates alone
};

/// V, but for a constant, as a sum over two or more blocks; empty if no formula shows it so. Two
/// coordinates also stay together if `links` has an entry for them that is not zero.
std::vector<IndependentBlock> independent_blocks(const Potential& potential,
                                                 const Matrix& links = {});

struct IndependentFlow {
  std::vector<int> axes;
  std::shared_ptr<const Dynamics> dynamics;
};

/// The same for any dynamics with a constant diffusion, up to the time `horizon`. Each block
/// proves its own constants, and knows nothing of declared ones.
std::vector<IndependentFlow> independent_flows(const Dynamics& dynamics, const Matrix& links,
                                               double horizon);

}  // namespace gaussgap
