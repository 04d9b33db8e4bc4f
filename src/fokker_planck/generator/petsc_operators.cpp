#include "fokker_planck/generator/petsc_operators.hpp"

#include "fokker_planck/generator/wide_matrix.hpp"

namespace gaussgap::fokker_planck {

Numbering::Numbering(const Field& like)
    : whole_(Box::of(like.grid())),
      partition_(like.partition()),
      firsts_{0},
      rank_(like.ranks().rank()),
      latest_owner_(rank_) {
  require_petsc_indices(static_cast<double>(whole_.size()), "cells");
  for (const Box& box : partition_.boxes()) firsts_.push_back(firsts_.back() + box.size());
}

PetscInt Numbering::operator()(Cell cell) const {
  int owner = rank_;
  if (!partition_[owner].contains(cell)) {
    for (Index k = 0; k < whole_.dimension; ++k) {
      cell[k] = (cell[k] % whole_.count[k] + whole_.count[k]) % whole_.count[k];
    }
    owner = latest_owner_;
    for (int rank = 0; !partition_[owner].contains(cell); ++rank) owner = rank;
    latest_owner_ = owner;
  }
  return static_cast<PetscInt>(firsts_[owner] + partition_[owner].offset(cell));
}

OwnedMat assemble_generator(const Generator& generator, const Field& like, double time) {
  if (generator.wide() != nullptr) {
    WideMatrix wide(*generator.wide(), like);
    wide.fill(generator.source(time));
    return std::move(wide).release();
  }
  const Numbering index_of(like);
  const Rates rates = generator.local_rates(like, time);
  const Box& own = like.box();
  require_petsc_indices(like.ranks().max(static_cast<double>(own.size() * rates.slots())),
                        "rates on one rank");
  const auto rows = static_cast<PetscInt>(own.size());
  const auto slots = static_cast<PetscInt>(rates.slots());
  OwnedMat matrix;
  check_petsc(MatCreateAIJ(like.ranks().get(), rows, rows, PETSC_DETERMINE, PETSC_DETERMINE, slots,
                           nullptr, slots - 1, nullptr, matrix.out()));
  for_each_cell(own, [&](const Cell& cell) {
    const Index offset = rates.patch().offset(cell);
    std::array<PetscInt, 2 * max_grid_dimension + 1> columns{index_of(cell)};
    std::array<double, columns.size()> entries{-rates.at(offset, Rates::exit)};
    PetscInt count = 1;
    for (Index k = 0; k < own.dimension; ++k) {
      for (const int side : {0, 1}) {
        entries[count] = rates.at(offset, Rates::inward(k, side));
        if (entries[count] == 0) continue;
        Cell other = cell;
        other[k] += 2 * side - 1;
        columns[count++] = index_of(other);
      }
    }
    check_petsc(
        MatSetValues(matrix, 1, columns.data(), count, columns.data(), entries.data(), ADD_VALUES));
  });
  check_petsc(MatAssemblyBegin(matrix, MAT_FINAL_ASSEMBLY));
  check_petsc(MatAssemblyEnd(matrix, MAT_FINAL_ASSEMBLY));
  return matrix;
}

OwnedMat shell_matrix(const Field& like, FieldMap map) {
  const Index size = like.box().size();
  return gaussgap::shell_matrix(
      like.ranks(), size, size,
      [size, work = like.blank(), map = std::move(map)](const double* in, double* out) mutable {
        std::copy_n(in, size, work.values().begin());
        map(work);
        std::ranges::copy(work.values(), out);
      });
}

}  // namespace gaussgap::fokker_planck
