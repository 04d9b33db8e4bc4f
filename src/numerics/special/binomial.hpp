#pragma once

#include "base/index.hpp"

namespace gaussgap {

inline double binomial(Index n, Index k) {
  double result = 1;
  for (Index i = 1; i <= k; ++i) result *= static_cast<double>(n - k + i) / i;
  return k > n ? 0 : result;
}

}  // namespace gaussgap
