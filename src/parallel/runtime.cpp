#include "parallel/runtime.hpp"

#include <slepcsys.h>

#include "parallel/errors.hpp"
#include "parallel/petsc.hpp"

namespace gaussgap {

void check_petsc(PetscErrorCode code) {
  if (code == 0) return;
  const char* text = nullptr;
  char* detail = nullptr;
  static_cast<void>(PetscErrorMessage(code, &text, &detail));
  throw ComputeError("PETSc error {}: {}. {}", static_cast<int>(code), text != nullptr ? text : "",
                     detail != nullptr ? detail : "");
}

Runtime::Runtime(std::vector<std::string> petsc_options) : arguments_(std::move(petsc_options)) {
  // A stray .petscrc would change results without leaving a trace in them.
  arguments_.insert(arguments_.begin(), {"gaussgap", "-skip_petscrc", "-no_signal_handler"});
  for (std::string& argument : arguments_) pointers_.push_back(argument.data());
  pointers_.push_back(nullptr);
  int count = static_cast<int>(arguments_.size());
  char** values = pointers_.data();
  // A thread hands out the members of a sweep.
  PETSC_MPI_THREAD_REQUIRED = MPI_THREAD_MULTIPLE;
  check_petsc(SlepcInitialize(&count, &values, nullptr, nullptr));
  check_petsc(PetscPushErrorHandler(PetscReturnErrorHandler, nullptr));
}

Runtime::~Runtime() { static_cast<void>(SlepcFinalize()); }

}  // namespace gaussgap
