#pragma once

#include <cstdlib>
#include <string>

namespace gaussgap {

/// The value of a variable of the environment; empty if it is not set.
inline std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace gaussgap
