#pragma once

#include <petscsys.h>

#include "parallel/petsc.hpp"

namespace gaussgap {

/// Counts the time of a scope under this name in PETSc's `-log_view`.
class SweepEvent {
 public:
  explicit SweepEvent(const char* name) {
    check_petsc(PetscLogEventRegister(name, PETSC_OBJECT_CLASSID, &event_));
    check_petsc(PetscLogEventBegin(event_, 0, 0, 0, 0));
  }
  SweepEvent(const SweepEvent&) = delete;
  SweepEvent& operator=(const SweepEvent&) = delete;
  ~SweepEvent() { static_cast<void>(PetscLogEventEnd(event_, 0, 0, 0, 0)); }

 private:
  PetscLogEvent event_ = 0;
};

}  // namespace gaussgap
