#pragma once

#include <petscmat.h>

#include "fokker_planck/generator/rates.hpp"
#include "parallel/petsc.hpp"

// Every function is collective.
namespace gaussgap::fokker_planck {

using OwnedMat = PetscHandle<Mat, MatDestroy>;
using OwnedVec = PetscHandle<Vec, VecDestroy>;

/// Throws InputError if PETSc's indices cannot count a grid's cells and their neighbours.
void require_petsc_indices(const Grid& grid);

/// A vector that shares a field's storage.
OwnedVec view_of(Field& field);

/// The generator as a sparse matrix, from the slab_rates() of `like`.
OwnedMat assemble_generator(const Rates& rates, const Field& like);

/// A linear map of fields, such as the fused stencil's exponential, as a PETSc matrix.
class ShellOperator {
 public:
  /// Works in place, and must not throw.
  using Map = std::function<void(Field&)>;

  ShellOperator(const Field& like, Map map);
  ShellOperator(const ShellOperator&) = delete;
  ShellOperator& operator=(const ShellOperator&) = delete;

  Mat get() const { return matrix_; }

 private:
  static PetscErrorCode multiply(Mat matrix, Vec in, Vec out);

  Field work_;
  Map map_;
  OwnedVec work_view_;
  OwnedMat matrix_;
};

}  // namespace gaussgap::fokker_planck
