#pragma once

#include <string>
#include <vector>

#include "parallel/communicator.hpp"

namespace gaussgap {

/// Keeps MPI, PETSc and SLEPc alive. A program makes one, before anything else of this library.
class Runtime {
 public:
  /// Collective over all ranks. Ask for `mpi_in_threads` only at need: Open MPI gives up a fast
  /// network whose driver cannot serve several threads.
  explicit Runtime(std::vector<std::string> petsc_options = {}, bool mpi_in_threads = false);
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;
  ~Runtime();

 private:
  // PETSc keeps pointers into its arguments.
  std::vector<std::string> arguments_;
  std::vector<char*> pointers_;
};

/// The PETSc options that were given and that no rank has read so far. Collective.
std::vector<std::string> unused_petsc_options(const Communicator& ranks);

}  // namespace gaussgap
