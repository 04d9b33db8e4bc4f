#pragma once

#include <functional>

namespace gaussgap {

/// A step along a line at which a function's slope, `first_slope` < 0 at 0, has shrunk to
/// `fraction` of that in size. A slope that is not finite counts as a wall. Failing that, returns
/// the longest step found to descend: 0 if there is none, infinity if the descent never ends.
double flattening_step(const std::function<double(double)>& slope, double first_slope, double step,
                       double fraction);

}  // namespace gaussgap
