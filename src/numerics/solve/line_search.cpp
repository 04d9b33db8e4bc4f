#include "numerics/solve/line_search.hpp"

#include <algorithm>
#include <cmath>

namespace gaussgap {

double flattening_step(const std::function<double(double)>& slope, double first_slope, double step,
                       double fraction) {
  double low = 0;
  double low_slope = first_slope;
  double high = INFINITY;
  double high_slope = INFINITY;
  for (int trial = 0; trial < 120 && high - low > 1e-15 * low; ++trial) {
    const double here = slope(step);
    if (std::abs(here) <= -fraction * first_slope) return step;
    const bool descends = here < 0 && std::isfinite(here);
    (descends ? low : high) = step;
    (descends ? low_slope : high_slope) = here;
    if (std::isinf(high)) {
      step *= 2 + trial;
      if (trial > 24) return INFINITY;
      continue;
    }
    // Secants are quick on a smooth slope, and halving is sure on one that jumps.
    const double secant = std::isfinite(high_slope) ? low_slope / (low_slope - high_slope) : 0;
    step = low + (trial % 2 == 0 ? std::clamp(secant, 0.02, 0.98) : 0.5) * (high - low);
  }
  return low;
}

}  // namespace gaussgap
