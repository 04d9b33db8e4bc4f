#include "fokker_planck/generator/petsc_operators.hpp"

#include <limits>

namespace gaussgap::fokker_planck {
namespace {

PetscInt local_size(const Field& field) { return static_cast<PetscInt>(field.cells().size()); }

/// PETSc's generic function pointer has changed its type between versions.
template <class Generic, class Function>
PetscErrorCode set_product(PetscErrorCode (*setter)(Mat, MatOperation, Generic), Mat matrix,
                           Function function) {
  return setter(matrix, MATOP_MULT,
                reinterpret_cast<Generic>(reinterpret_cast<void (*)()>(function)));
}

}  // namespace

void require_petsc_indices(const Grid& grid) {
  if (grid.size() > std::numeric_limits<PetscInt>::max() / (2 * grid.dimension() + 1)) {
    throw InputError("{} cells need a PETSc built with 64-bit indices", grid.size());
  }
}

OwnedVec view_of(Field& field) {
  OwnedVec view;
  check_petsc(VecCreateMPIWithArray(field.ranks().get(), 1, local_size(field),
                                    static_cast<PetscInt>(field.grid().size()),
                                    field.values().data(), view.out()));
  return view;
}

OwnedMat assemble_generator(const Rates& rates, const Field& like) {
  require_petsc_indices(like.grid());
  const Box whole = Box::of(like.grid());
  const auto entries = static_cast<PetscInt>(rates.slots());
  OwnedMat matrix;
  check_petsc(MatCreateAIJ(like.ranks().get(), local_size(like), local_size(like), PETSC_DETERMINE,
                           PETSC_DETERMINE, entries, nullptr, 2, nullptr, matrix.out()));
  for_each_cell(local_box(like), [&](const Cell& cell) {
    const Index offset = rates.patch().offset(cell);
    const auto row = static_cast<PetscInt>(whole.offset(cell));
    check_petsc(MatSetValue(matrix, row, row, -rates.at(offset, Rates::exit), ADD_VALUES));
    for (Index k = 0; k < whole.dimension; ++k) {
      for (const int side : {0, 1}) {
        const double rate = rates.at(offset, Rates::inward(k, side));
        if (rate == 0) continue;
        Cell other = cell;
        other[k] = (cell[k] + 2 * side - 1 + whole.count[k]) % whole.count[k];
        const auto column = static_cast<PetscInt>(whole.offset(other));
        check_petsc(MatSetValue(matrix, row, column, rate, ADD_VALUES));
      }
    }
  });
  check_petsc(MatAssemblyBegin(matrix, MAT_FINAL_ASSEMBLY));
  check_petsc(MatAssemblyEnd(matrix, MAT_FINAL_ASSEMBLY));
  return matrix;
}

ShellOperator::ShellOperator(const Field& like, Map map)
    : work_(like.blank()), map_(std::move(map)) {
  require_petsc_indices(like.grid());
  work_view_ = view_of(work_);
  check_petsc(MatCreateShell(like.ranks().get(), local_size(like), local_size(like),
                             PETSC_DETERMINE, PETSC_DETERMINE, this, matrix_.out()));
  check_petsc(set_product(MatShellSetOperation, matrix_, multiply));
}

PetscErrorCode ShellOperator::multiply(Mat matrix, Vec in, Vec out) {
  ShellOperator* self = nullptr;
  PetscFunctionBeginUser;
  PetscCall(MatShellGetContext(matrix, static_cast<void*>(&self)));
  PetscCall(VecCopy(in, self->work_view_));
  self->map_(self->work_);
  // PETSc caches a vector's norms, and cannot see that its storage was written.
  PetscScalar* written = nullptr;
  PetscCall(VecGetArray(self->work_view_, &written));
  PetscCall(VecRestoreArray(self->work_view_, &written));
  PetscCall(VecCopy(self->work_view_, out));
  PetscFunctionReturn(PetscErrorCode{});
}

}  // namespace gaussgap::fokker_planck
