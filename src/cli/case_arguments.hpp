#pragma once

#include <string>
#include <vector>

#include "cli/commands.hpp"
#include "sweep/study.hpp"

namespace gaussgap {

/// What `run` and `check` both take.
struct CaseArguments {
  std::string path;
  std::vector<std::string> overrides;

  std::vector<Argument> arguments() {
    return {{"CASE", "The case file, in TOML", &path},
            {"--set", "KEY=VALUE: overrides a dotted key with a TOML value", &overrides}};
  }
  /// Collective.
  Study load(const Communicator& ranks) const { return Study::load(path, overrides, ranks); }
};

}  // namespace gaussgap
