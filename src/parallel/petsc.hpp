#pragma once

#include <petscsys.h>

#include <functional>
#include <utility>

namespace gaussgap {

/// Keeps the causes of errors for check_petsc(), instead of printing them. The Runtime calls it.
void catch_petsc_errors();

/// Turns an error code of PETSc or SLEPc into a ComputeError.
void check_petsc(PetscErrorCode code);

/// Runs the work of a function that PETSc calls back. An exception crosses PETSc as an error code,
/// and check_petsc() throws it again.
PetscErrorCode called_by_petsc(const std::function<void()>& work);

/// Sole owner of a PETSc or SLEPc object: `PetscHandle<Vec, VecDestroy> v; VecCreate(c, v.out())`.
/// Destruction is collective.
template <class Object, PetscErrorCode (*destroy)(Object*)>
class PetscHandle {
 public:
  PetscHandle() = default;
  PetscHandle(PetscHandle&& other) noexcept : object_(std::exchange(other.object_, nullptr)) {}
  PetscHandle& operator=(PetscHandle&& other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~PetscHandle() { reset(); }

  operator Object() const { return object_; }

  /// Releases the object held, and gives the place for a creating call to fill.
  Object* out() {
    reset();
    return &object_;
  }

 private:
  void reset() {
    if (object_ != nullptr) static_cast<void>(destroy(&object_));
    object_ = nullptr;
  }

  Object object_ = nullptr;
};

}  // namespace gaussgap
