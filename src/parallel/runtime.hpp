#pragma once

#include <string>
#include <vector>

namespace gaussgap {

/// Keeps MPI, PETSc and SLEPc alive. A program makes one, before anything else of this library.
class Runtime {
 public:
  /// Collective over all ranks.
  explicit Runtime(std::vector<std::string> petsc_options = {});
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;
  ~Runtime();

 private:
  // PETSc keeps pointers into its arguments.
  std::vector<std::string> arguments_;
  std::vector<char*> pointers_;
};

}  // namespace gaussgap
