#pragma once

#include <vector>

#include "gaussian/whitened.hpp"
#include "target/wells.hpp"

namespace gaussgap {

FactoredGaussian gaussian_of(const Well& well);

/// Gaussians with the moments of two or more wells of a potential: first of all of them, and then
/// of each group that forms as the nearest of the heavier ones are joined.
std::vector<FactoredGaussian> gaussians_over_groups(const std::vector<Well>& wells);

}  // namespace gaussgap
