#pragma once

#include <cstdlib>

namespace gaussgap {

/// GAUSSGAP_TRIALS lengthens a run.
inline int trial_count(int usual) {
  const char* asked = std::getenv("GAUSSGAP_TRIALS");
  return asked != nullptr ? std::atoi(asked) : usual;
}

}  // namespace gaussgap
