#pragma once

#include <optional>
#include <vector>

#include "target/dynamics.hpp"

namespace gaussgap::bracket {

/// Each step of a chain's path costs the cube of this.
inline constexpr Index most_chain_sites = 512;

/// V = the sum of U_i(x_i), plus x' springs x / 2.
struct ChainForm {
  Matrix springs;               ///< with a zero diagonal
  std::vector<Formula> slopes;  ///< of each U_i, in its coordinate and an idle time
  double beta = 1;
};

/// Nothing unless the target is a potential whose formula shows that form.
std::optional<ChainForm> chain_form(const Dynamics& dynamics);

}  // namespace gaussgap::bracket
