#pragma once

namespace gaussgap {

/// Of the standard normal law, for 0 < probability < 1. It is accurate in the lower tail.
double normal_quantile(double probability);

}  // namespace gaussgap
