#include "fokker_planck/analysis/dominant_modes.hpp"

#include <slepceps.h>

#include <cstdint>

#include "numerics/special/split_mix.hpp"

namespace gaussgap::fokker_planck {
namespace {

using OwnedEps = PetscHandle<EPS, EPSDestroy>;

/// Vectors that share the storage of some fields.
struct Views {
  std::vector<OwnedVec> owners;
  std::vector<Vec> vectors;

  explicit Views(std::span<Field> fields) {
    for (Field& field : fields) vectors.push_back(owners.emplace_back(view_of(field)));
  }
};

/// Noise that does not depend on the number of ranks.
Field noise_like(const Field& like, std::uint64_t seed) {
  Field field = like.blank();
  const Box whole = Box::of(like.grid());
  double* value = field.values().data();
  for_each_cell(like.box(), [&](const Cell& cell) {
    *value++ = static_cast<double>(split_mix(seed, whole.offset(cell)) >> 11) * 0x1p-53 - 0.5;
  });
  return field;
}

/// Extends an orthonormal basis of an invariant subspace by at least the next `count` dominant
/// modes, and returns the moduli of their eigenvalues.
std::vector<double> extend_subspace(Mat shell, const Field& like, Index count, bool symmetric,
                                    std::vector<Field>& basis) {
  OwnedEps solver;
  check_petsc(EPSCreate(like.ranks().get(), solver.out()));
  check_petsc(EPSSetOperators(solver, shell, nullptr));
  check_petsc(EPSSetProblemType(solver, symmetric ? EPS_HEP : EPS_NHEP));
  check_petsc(EPSSetWhichEigenpairs(solver, EPS_LARGEST_MAGNITUDE));
  check_petsc(EPSSetDimensions(solver, static_cast<PetscInt>(count),
                               static_cast<PetscInt>(2 * count + 20), PETSC_DEFAULT));
  check_petsc(EPSSetTolerances(solver, 1e-12, 2000));
  check_petsc(EPSSetConvergenceTest(solver, EPS_CONV_ABS));
  check_petsc(EPSSetFromOptions(solver));
  Views known(basis);
  check_petsc(
      EPSSetDeflationSpace(solver, static_cast<PetscInt>(basis.size()), known.vectors.data()));
  Field first = noise_like(like, basis.size());
  Views initial({&first, 1});
  check_petsc(EPSSetInitialSpace(solver, 1, initial.vectors.data()));
  check_petsc(EPSSolve(solver));

  PetscInt found = 0;
  check_petsc(EPSGetConverged(solver, &found));
  if (found < count) throw ComputeError("SLEPc found {} of {} eigenvalues", found, count);
  std::vector<double> moduli;
  for (PetscInt i = 0; i < found; ++i) {
    PetscScalar real = 0;
    PetscScalar imaginary = 0;
    check_petsc(EPSGetEigenvalue(solver, i, &real, &imaginary));
    moduli.push_back(std::hypot(real, imaginary));
  }
  std::vector<Field> added(found, first);
  check_petsc(EPSGetInvariantSubspace(solver, Views(added).vectors.data()));
  std::ranges::move(added, std::back_inserter(basis));
  return moduli;
}

// A Krylov space holds one vector of each eigenspace, so the search is repeated from new noise
// until it finds nothing that belongs among the first `count`.
std::vector<Field> dominant_subspace(const FieldMap& map, const Field& like, Index count,
                                     bool symmetric) {
  const OwnedMat shell = shell_matrix(like, map);
  std::vector<Field> basis;
  std::vector<double> moduli = extend_subspace(shell, like, count, symmetric, basis);
  for (;;) {
    std::ranges::sort(moduli, std::greater());
    const std::vector<double> more = extend_subspace(shell, like, 1, symmetric, basis);
    if (more[0] <= moduli[count - 1] + 1e-11) return basis;
    moduli.insert(moduli.end(), more.begin(), more.end());
  }
}

std::vector<Field> unit_vectors(const Field& like) {
  std::vector<Field> basis(like.grid().size(), like.blank());
  const Box whole = Box::of(like.grid());
  for_each_cell(like.box(), [&](const Cell& cell) {
    basis[whole.offset(cell)].values()[like.box().offset(cell)] = 1;
  });
  return basis;
}

Field combination(const std::vector<Field>& basis, const Field& coefficients) {
  Field sum = basis[0].blank();
  for (std::size_t j = 0; j < basis.size(); ++j) {
    sum.vector() += coefficients.values()[j] * basis[j].vector();
  }
  return sum;
}

/// The eigenpairs of a map within an invariant subspace.
std::vector<Eigenpair> ritz_pairs(const FieldMap& map, const std::vector<Field>& basis, Index count,
                                  bool symmetric) {
  const Index size = std::ssize(basis);
  Matrix projected(size, size);
  for (Index j = 0; j < size; ++j) {
    Field image = basis[j];
    map(image);
    for (Index i = 0; i < size; ++i) projected(i, j) = basis[i].vector().dot(image.vector());
  }
  basis[0].ranks().sum_in_place(as_span(projected));

  OwnedMat matrix;
  OwnedEps solver;
  check_petsc(MatCreateSeqDense(PETSC_COMM_SELF, static_cast<PetscInt>(size),
                                static_cast<PetscInt>(size), projected.data(), matrix.out()));
  check_petsc(EPSCreate(PETSC_COMM_SELF, solver.out()));
  check_petsc(EPSSetOperators(solver, matrix, nullptr));
  check_petsc(EPSSetProblemType(solver, symmetric ? EPS_HEP : EPS_NHEP));
  check_petsc(EPSSetType(solver, EPSLAPACK));
  check_petsc(EPSSolve(solver));

  std::vector<Eigenpair> pairs;
  std::vector<Field> parts(2, Field({{Axis{.cells = size}}}, Communicator::self()));
  for (PetscInt i = 0; i < count; ++i) {
    PetscScalar real = 0;
    PetscScalar imaginary = 0;
    const Views views(parts);
    check_petsc(EPSGetEigenpair(solver, i, &real, &imaginary, views.vectors[0], views.vectors[1]));
    pairs.push_back(
        {{real, imaginary}, combination(basis, parts[0]), combination(basis, parts[1])});
  }
  return pairs;
}

}  // namespace

double inner_product(const Field& first, const Field& second) {
  return first.ranks().sum(first.vector().dot(second.vector()));
}

std::vector<Eigenpair> dominant_modes(const FieldMap& map, const Field& like, Index count,
                                      bool symmetric) {
  const bool small = like.grid().size() <= 6 * count + 60;
  return ritz_pairs(map,
                    small ? unit_vectors(like) : dominant_subspace(map, like, count, symmetric),
                    count, symmetric);
}

}  // namespace gaussgap::fokker_planck
