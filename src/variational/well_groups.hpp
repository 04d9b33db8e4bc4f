#pragma once

#include <vector>

#include "target/wells.hpp"
#include "target/whitened.hpp"

namespace gaussgap {

FactoredGaussian gaussian_of(const Well& well);

/// Gaussians with the moments of two or more wells of a potential: first of all of them, and then
/// of each group that forms as the nearest of the heavier ones are joined.
std::vector<FactoredGaussian> gaussians_over_groups(const std::vector<Well>& wells);

}  // namespace gaussgap
