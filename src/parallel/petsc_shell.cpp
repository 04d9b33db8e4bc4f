#include "parallel/petsc_shell.hpp"

#include <limits>
#include <memory>

#include "base/errors.hpp"

namespace gaussgap {
namespace {

template <class Shell, PetscErrorCode (*context_of)(Shell, void*)>
Kernel* kernel_of(Shell shell) {
  Kernel* kernel = nullptr;
  check_petsc(context_of(shell, static_cast<void*>(&kernel)));
  return kernel;
}

template <class Shell, PetscErrorCode (*context_of)(Shell, void*)>
PetscErrorCode run_kernel(Shell shell, Vec in, Vec out) {
  return called_by_petsc([&] {
    const PetscScalar* from = nullptr;
    PetscScalar* to = nullptr;
    check_petsc(VecGetArrayRead(in, &from));
    check_petsc(VecGetArrayWrite(out, &to));
    (*kernel_of<Shell, context_of>(shell))(from, to);
    check_petsc(VecRestoreArrayWrite(out, &to));
    check_petsc(VecRestoreArrayRead(in, &from));
  });
}

template <class Shell, PetscErrorCode (*context_of)(Shell, void*)>
PetscErrorCode delete_kernel(Shell shell) {
  return called_by_petsc([&] { delete kernel_of<Shell, context_of>(shell); });
}

/// PETSc's generic function pointer has changed its type between versions.
template <class Generic, class Function>
void set_operation(PetscErrorCode (*setter)(Mat, MatOperation, Generic), Mat matrix,
                   MatOperation operation, Function function) {
  check_petsc(
      setter(matrix, operation, reinterpret_cast<Generic>(reinterpret_cast<void (*)()>(function))));
}

}  // namespace

void require_petsc_indices(double count, const char* things) {
  if (count <= static_cast<double>(std::numeric_limits<PetscInt>::max())) return;
  throw InputError("{:.3g} {} need a PETSc built with 64-bit indices", count, things);
}

OwnedVec view_of(std::span<double> values, const Communicator& ranks) {
  OwnedVec view;
  check_petsc(VecCreateMPIWithArray(ranks.get(), 1, static_cast<PetscInt>(values.size()),
                                    PETSC_DETERMINE, values.data(), view.out()));
  return view;
}

OwnedMat shell_matrix(const Communicator& ranks, Index rows, Index columns, Kernel kernel) {
  auto owned = std::make_unique<Kernel>(std::move(kernel));
  OwnedMat matrix;
  check_petsc(MatCreateShell(ranks.get(), static_cast<PetscInt>(rows),
                             static_cast<PetscInt>(columns), PETSC_DETERMINE, PETSC_DETERMINE,
                             owned.release(), matrix.out()));
  set_operation(MatShellSetOperation, matrix, MATOP_DESTROY,
                &delete_kernel<Mat, MatShellGetContext>);
  set_operation(MatShellSetOperation, matrix, MATOP_MULT, &run_kernel<Mat, MatShellGetContext>);
  return matrix;
}

void make_shell(PC preconditioner, const char* name, Kernel kernel) {
  auto owned = std::make_unique<Kernel>(std::move(kernel));
  check_petsc(PCSetType(preconditioner, PCSHELL));
  check_petsc(PCShellSetContext(preconditioner, owned.release()));
  check_petsc(PCShellSetDestroy(preconditioner, delete_kernel<PC, PCShellGetContext>));
  check_petsc(PCShellSetApply(preconditioner, run_kernel<PC, PCShellGetContext>));
  check_petsc(PCShellSetName(preconditioner, name));
}

}  // namespace gaussgap
