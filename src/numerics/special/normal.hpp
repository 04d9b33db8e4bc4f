#pragma once

#include <cmath>
#include <numbers>

namespace gaussgap {

inline double normal_density(double z) {
  return std::exp(-z * z / 2) * std::numbers::inv_sqrtpi / std::numbers::sqrt2;
}
inline double normal_mass_below(double z) { return std::erfc(-z / std::numbers::sqrt2) / 2; }

/// Of the standard normal law, for 0 < probability < 1. It is accurate in the lower tail.
double normal_quantile(double probability);

}  // namespace gaussgap
