#include "parallel/runtime.hpp"

#include <slepcsys.h>

#include "base/errors.hpp"
#include "parallel/petsc.hpp"

namespace gaussgap {
namespace {

std::string latest_petsc_cause;

/// In place of PETSc's own handler, which prints a trace on every rank.
PetscErrorCode remember_cause(MPI_Comm /*ranks*/, int /*line*/, const char* /*function*/,
                              const char* /*file*/, PetscErrorCode code, PetscErrorType type,
                              const char* message, void* /*context*/) {
  if (type == PETSC_ERROR_INITIAL) latest_petsc_cause = message != nullptr ? message : "";
  return code;
}

}  // namespace

void check_petsc(PetscErrorCode code) {
  if (code == 0) return;
  const char* kind = nullptr;
  static_cast<void>(PetscErrorMessage(code, &kind, nullptr));
  throw ComputeError("PETSc error {}: {}. {}", static_cast<int>(code), kind != nullptr ? kind : "",
                     latest_petsc_cause);
}

Runtime::Runtime(std::vector<std::string> petsc_options, bool mpi_in_threads)
    : arguments_(std::move(petsc_options)) {
  // A stray .petscrc would change results without leaving a trace in them.
  arguments_.insert(arguments_.begin(), {"gaussgap", "-skip_petscrc", "-no_signal_handler"});
  for (std::string& argument : arguments_) pointers_.push_back(argument.data());
  pointers_.push_back(nullptr);
  int count = static_cast<int>(arguments_.size());
  char** values = pointers_.data();
  PETSC_MPI_THREAD_REQUIRED = mpi_in_threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_FUNNELED;
  check_petsc(SlepcInitialize(&count, &values, nullptr, nullptr));
  check_petsc(PetscPushErrorHandler(remember_cause, nullptr));
}

Runtime::~Runtime() { static_cast<void>(SlepcFinalize()); }

}  // namespace gaussgap
