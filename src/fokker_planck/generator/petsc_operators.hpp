#pragma once

#include "fokker_planck/generator/rates.hpp"
#include "parallel/petsc_shell.hpp"

namespace gaussgap::fokker_planck {

/// The index of any cell in PETSc's vectors, which hold the ranks' boxes one after another.
class Numbering {
 public:
  explicit Numbering(const Field& like);

  /// A cell past the end of a periodic axis stands for its image.
  PetscInt operator()(Cell cell) const;

 private:
  Box whole_;
  Partition partition_;
  std::vector<Index> firsts_;
  int rank_;
  mutable int latest_owner_;
};

// All that follows is collective.

/// A vector that shares a field's storage.
inline OwnedVec view_of(Field& field) { return gaussgap::view_of(field.values(), field.ranks()); }

/// The generator as a sparse matrix on the vectors of `like`.
OwnedMat assemble_generator(const Generator& generator, const Field& like, double time = 0);

/// A linear map of fields that works in place, such as a resolvent.
using FieldMap = std::function<void(Field&)>;
OwnedMat shell_matrix(const Field& like, FieldMap map);

}  // namespace gaussgap::fokker_planck
