#pragma once

#include <filesystem>
#include <vector>

namespace gaussgap::cmdstan {

/// The parts of a CmdStan that compiling a model needs.
struct Installation {
  std::filesystem::path translator;  ///< stanc
  std::vector<std::filesystem::path> include_folders;
  /// The C files of SUNDIALS. CmdStan's own build of them cannot go into a shared library.
  std::vector<std::filesystem::path> solver_sources;
};

/// The one that CMDSTAN names; or else that of the active conda environment, or the newest in
/// ~/.cmdstan. Throws InputError, saying how to get one.
Installation find_installation();

}  // namespace gaussgap::cmdstan
