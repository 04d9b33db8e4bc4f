#include "adapters/methods/fokker_planck_operator.hpp"

#include "fokker_planck/generator/domain.hpp"
#include "fokker_planck/generator/petsc_operators.hpp"
#include "fokker_planck/resolvent/links.hpp"

namespace gaussgap {
namespace {

/// Writes an array of which each rank has the next rows.
void write_rows(const Group& output, const std::string& name, std::span<const double> values,
                const AxisNames& axes, const Communicator& ranks, Index columns = 1) {
  const Index rows = std::ssize(values) / columns;
  const auto all = static_cast<Index>(ranks.sum(static_cast<double>(rows)));
  Block block{{all, columns}, {fokker_planck::count_before(rows, ranks), 0}, {rows, columns}};
  for (std::vector<Index>* part : {&block.shape, &block.start, &block.count}) {
    part->resize(axes.size());
  }
  output.set_field(name, values, block, axes);
}

}  // namespace

void write_operator(const fokker_planck::Solver& solver, const Group& output) {
  const fokker_planck::Domain& domain = solver.domain();
  const Grid& grid = domain.padded();
  const Communicator& ranks = domain.ranks();
  // On slabs, PETSc numbers the cells row-major, however many ranks there are.
  const Field like(grid, ranks, Partition::slabs(grid, ranks));
  const OwnedMat matrix = fokker_planck::assemble_generator(solver.generator(), like);
  PetscInt begin = 0;
  PetscInt end = 0;
  check_petsc(MatGetOwnershipRange(matrix, &begin, &end));
  std::vector<double> data;
  std::vector<double> indices;
  std::vector<double> row_ends(ranks.is_root() ? 1 : 0);
  for (PetscInt row = begin; row < end; ++row) {
    PetscInt count = 0;
    const PetscInt* columns = nullptr;
    const PetscScalar* entries = nullptr;
    check_petsc(MatGetRow(matrix, row, &count, &columns, &entries));
    data.insert(data.end(), entries, entries + count);
    indices.insert(indices.end(), columns, columns + count);
    row_ends.push_back(static_cast<double>(data.size()));
    check_petsc(MatRestoreRow(matrix, row, &count, &columns, &entries));
  }
  const auto before = static_cast<double>(fokker_planck::count_before(std::ssize(data), ranks));
  for (double& row_end : row_ends) row_end += before;

  const Box& own = like.box();
  const Matrix centres = cell_centres(grid, own, {0, own.size()}).transpose();
  std::vector<double> in_box;
  for_each_cell(
      own, [&](const Cell& cell) { in_box.push_back(domain.interior().contains(cell) ? 1 : 0); });
  const std::vector<Index> shape = grid.shape();

  const Group group = output.group("operator");
  write_rows(group, "data", data, {"entry"}, ranks);
  write_rows(group, "indices", indices, {"entry"}, ranks);
  write_rows(group, "indptr", row_ends, {"row_boundary"}, ranks);
  write_rows(group, "centres", as_span(centres), {"cell", coordinate_axis}, ranks,
             grid.dimension());
  write_rows(group, "in_box", in_box, {"cell"}, ranks);
  group.set("cells", std::vector<double>(shape.begin(), shape.end()), {grid.dimension()},
            {coordinate_axis});
  for (const char* name : {"indices", "indptr", "in_box", "cells"}) group.mark_whole_numbers(name);
}

double operator_bytes(const Grid& grid) {
  const auto dimension = static_cast<double>(grid.dimension());
  // Each axis of an array has its count as a scale.
  const double per_cell = 3 * (2 * dimension + 1) + dimension + 4;
  return sizeof(double) * per_cell *
         static_cast<double>(fokker_planck::Domain::with_margins(grid).size());
}

}  // namespace gaussgap
