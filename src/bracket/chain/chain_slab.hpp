#pragma once

#include "bracket/chain/site_norms.hpp"

namespace gaussgap::bracket {

/// One valid pair of the bound's terms, in u' = drift + noise / u - phi(u^2) / u.
struct ChainForcing {
  double drift = 0;
  double noise = 0;
};

/// A matrix, by the powers of s.
using Entries = std::vector<Eigen::ArrayXXd>;

/// Bounds the matrices of one step of a chain's path.
class ChainMatrices {
 public:
  ChainMatrices(const ChainForm& form, const ChainStep& step);

  /// For several shares theta and levels of the clamp, on from <= s <= to. Empty if the path is not
  /// proved to be a law there.
  std::vector<ChainForcing> forcings(double from, double to,
                                     std::span<const SiteNorms> sites) const;

 private:
  const ChainForm& form_;
  Entries correlation_;  ///< C - I
  Entries carry_;        ///< N
  Entries affine_;       ///< R, with row i times l_i
  double carry_rounding_;
  double affine_rounding_;
};

}  // namespace gaussgap::bracket
