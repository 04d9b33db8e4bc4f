#pragma once

#include <petscksp.h>

#include <span>

#include "parallel/communicator.hpp"
#include "parallel/petsc.hpp"

// Our own arrays and kernels as PETSc objects. Every call is collective.
namespace gaussgap {

using OwnedMat = PetscHandle<Mat, MatDestroy>;
using OwnedVec = PetscHandle<Vec, VecDestroy>;

/// Throws InputError if PETSc's indices cannot count so many `things`.
void require_petsc_indices(double count, const char* things);

/// A vector that shares the storage of each rank's values. PETSc caches a vector's norms, so the
/// values must not be written in another way while the vector is in use.
OwnedVec view_of(std::span<double> values, const Communicator& ranks);

/// A linear map, from this rank's entries of one vector to all of those of another.
using Kernel = std::function<void(const double* in, double* out)>;

/// A matrix whose product is a kernel. The numbers of rows and columns are this rank's.
OwnedMat shell_matrix(const Communicator& ranks, Index rows, Index columns, Kernel kernel);

/// Makes a preconditioner apply a kernel.
void make_shell(PC preconditioner, const char* name, Kernel kernel);

}  // namespace gaussgap
