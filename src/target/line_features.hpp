#pragma once

#include <vector>

#include "target/potential.hpp"

namespace gaussgap {

/// A place on a line where a field may change within about `width`.
struct LineFeature {
  double place;
  double width;
};

/// Where the functions in a formula of one variable turn or switch. Empty for other potentials.
std::vector<LineFeature> line_features(const Potential& potential);

}  // namespace gaussgap
