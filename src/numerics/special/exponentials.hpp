#pragma once

#include <algorithm>
#include <cmath>

namespace gaussgap {

/// The integral of exp(rate s) over [0, time].
inline double integrated_growth(double rate, double time) {
  return rate * time == 0 ? time : std::expm1(rate * time) / rate;
}

/// log(exp(first) + exp(second)), without overflow.
inline double log_of_sum(double first, double second) {
  const double larger = std::max(first, second);
  return std::isinf(larger) ? larger : larger + std::log1p(std::exp(-std::abs(first - second)));
}

}  // namespace gaussgap
