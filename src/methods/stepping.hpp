#pragma once

#include "methods/method.hpp"
#include "particles/step_choice.hpp"

namespace gaussgap {

/// Reads the `step` of a method that starts from about `start`. The default follows the rates of
/// the target, and is written into the case.
double read_step(const Table& table, Context& context, Scheme scheme, const Gaussian& start);

}  // namespace gaussgap
