#include "parallel/petsc.hpp"

#include <exception>
#include <string>

#include "base/errors.hpp"

namespace gaussgap {
namespace {

std::string latest_petsc_cause;
std::exception_ptr thrown_in_callback;

/// In place of PETSc's own handler, which prints a trace on every rank.
PetscErrorCode remember_cause(MPI_Comm /*ranks*/, int /*line*/, const char* /*function*/,
                              const char* /*file*/, PetscErrorCode code, PetscErrorType type,
                              const char* message, void* /*context*/) {
  if (type == PETSC_ERROR_INITIAL) latest_petsc_cause = message != nullptr ? message : "";
  return code;
}

}  // namespace

void catch_petsc_errors() { check_petsc(PetscPushErrorHandler(remember_cause, nullptr)); }

PetscErrorCode called_by_petsc(const std::function<void()>& work) {
  try {
    work();
    return PetscErrorCode{};
  } catch (...) {
    thrown_in_callback = std::current_exception();
    return PETSC_ERR_USER;
  }
}

void check_petsc(PetscErrorCode code) {
  if (code == 0) return;
  if (thrown_in_callback) std::rethrow_exception(std::exchange(thrown_in_callback, nullptr));
  const char* kind = nullptr;
  static_cast<void>(PetscErrorMessage(code, &kind, nullptr));
  throw ComputeError("PETSc error {}: {}. {}", static_cast<int>(code), kind != nullptr ? kind : "",
                     latest_petsc_cause);
}

}  // namespace gaussgap
