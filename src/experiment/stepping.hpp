#pragma once

#include "experiment/method.hpp"
#include "particles/step_choice.hpp"

namespace gaussgap {

Key step_key();
Key seed_key(std::string description);

/// Reads the `step` of a method that starts from about `start`. The default follows the rates of
/// the target, and is written into the case.
double read_step(const Table& table, const Problem& problem, Scheme scheme, const Gaussian& start);

}  // namespace gaussgap
