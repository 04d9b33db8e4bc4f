#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace gaussgap::cmdstan {

/// The parts of a CmdStan that compiling a model needs.
struct Installation {
  std::filesystem::path translator;  ///< stanc
  std::vector<std::filesystem::path> include_folders;
  /// Those of SUNDIALS, in the order for the linker. A model without a solver takes none of them.
  std::vector<std::filesystem::path> archives;
};

/// The one that CMDSTAN names; or else that of the active conda environment, or the newest in
/// ~/.cmdstan. Throws InputError, saying how to get one.
Installation find_installation();

/// The value of a variable of the environment; empty if it is not set.
std::string environment(const char* name);

}  // namespace gaussgap::cmdstan
