#include "grid/transfer.hpp"

#include "grid/rows.hpp"

namespace gaussgap {
namespace {

Layout part_of(const Layout& layout, const Box& cells) {
  return {cells, layout.strides, layout.offset(cells.start)};
}

/// The turns around each axis that a box makes: -1 below the grid, 0 within it and 1 above.
Box turns_of(const Grid& grid, const Box& box) {
  Box turns{box.dimension};
  for (Index k = 0; k < box.dimension; ++k) {
    const Axis& axis = grid.axes[k];
    turns = turns.with(k, {axis.periodic() && box.start[k] < 0 ? -1 : 0,
                           axis.periodic() && box.along(k).end > axis.cells ? 2 : 1});
  }
  return turns;
}

/// Calls `visit(place in one, place in other)` at the start of each row of two layouts of one box.
template <class Visit>
void for_each_row_of_both(const Layout& one, const Layout& other, Visit visit) {
  for_each_row(one.box, [&](const Cell& first) { visit(one.offset(first), other.offset(first)); });
}

void copy_cells(const Layout& source, const double* from, const Layout& target, double* to) {
  if (from + source.first == to + target.first) return;
  for_each_row_of_both(source, target, [&](Index read, Index written) {
    std::copy_n(from + read, source.box.row_length(), to + written);
  });
}

}  // namespace

Layout Layout::row_major(const Box& box, Index first) {
  Layout layout{.box = box, .first = first};
  for (Index k = box.last_axis(), stride = 1; k >= 0; stride *= box.count[k--]) {
    layout.strides[k] = stride;
  }
  return layout;
}

Transfer::Transfer(const Grid& grid, Communicator ranks, const std::function<Layout(int)>& held,
                   const std::vector<Layout>& wanted)
    : ranks_(std::move(ranks)) {
  std::vector<Layout> images;
  for (const Layout& layout : wanted) {
    for_each_cell(turns_of(grid, layout.box), [&](const Cell& turns) {
      Box& image = images.emplace_back(layout).box;
      for (Index k = 0; k < image.dimension; ++k) image.start[k] -= turns[k] * grid.axes[k].cells;
    });
  }
  std::vector<PetscInt> leaves;
  std::vector<PetscSFNode> roots;
  for (int rank = 0; rank < ranks_.size(); ++rank) {
    const Layout source = held(rank);
    for (const Layout& image : images) {
      const Box common = image.box.intersection(source.box);
      if (common.size() == 0) continue;
      if (rank == ranks_.rank()) {
        own_.push_back({part_of(source, common), part_of(image, common)});
        continue;
      }
      for_each_row_of_both(part_of(source, common), image, [&](Index root, Index leaf) {
        for (Index i = 0; i < common.row_length(); ++i) {
          leaves.push_back(static_cast<PetscInt>(leaf + i));
          roots.push_back({rank, static_cast<PetscInt>(root + i)});
        }
      });
    }
  }
  if (ranks_.size() == 1) return;
  const Layout mine = held(ranks_.rank());
  const Index root_count =
      mine.box.size() > 0 ? mine.offset(mine.box.cell_at(mine.box.size() - 1)) + 1 : 0;
  check_petsc(PetscSFCreate(ranks_.get(), others_.out()));
  check_petsc(PetscSFSetFromOptions(others_));
  check_petsc(PetscSFSetGraph(others_, static_cast<PetscInt>(root_count),
                              message_count(leaves.size()), leaves.data(), PETSC_COPY_VALUES,
                              roots.data(), PETSC_COPY_VALUES));
}

Transfer::Transfer(const Field& like, const std::vector<Layout>& wanted)
    : Transfer(
          like.grid(), like.ranks(),
          [&](int rank) { return Layout::row_major(like.partition()[rank]); }, wanted) {}

void Transfer::fetch(const double* held, double* wanted) const {
  const bool shared = ranks_.size() > 1;
  if (shared) check_petsc(PetscSFBcastBegin(others_, MPIU_SCALAR, held, wanted, MPI_REPLACE));
  for (const OwnCells& cells : own_) copy_cells(cells.held, held, cells.wanted, wanted);
  if (shared) check_petsc(PetscSFBcastEnd(others_, MPIU_SCALAR, held, wanted, MPI_REPLACE));
}

void Transfer::put_back(const double* wanted, double* held) const {
  const bool shared = ranks_.size() > 1;
  if (shared) check_petsc(PetscSFReduceBegin(others_, MPIU_SCALAR, wanted, held, MPI_REPLACE));
  for (const OwnCells& cells : own_) copy_cells(cells.wanted, wanted, cells.held, held);
  if (shared) check_petsc(PetscSFReduceEnd(others_, MPIU_SCALAR, wanted, held, MPI_REPLACE));
}

Border::Border(const Field& field) : field_(&field) {
  const Box& box = field.box();
  Index size = 0;
  for (Index k = 0; k < box.dimension && box.size() > 0; ++k) {
    for (const Index layer : {box.start[k] - 1, box.along(k).end}) {
      faces_.push_back(Layout::row_major(box.with(k, {layer, layer + 1}), size));
      size += faces_.back().box.size();
    }
  }
  values_.resize(size);
  Transfer(field, faces_).fetch(field.values().data(), values_.data());
}

}  // namespace gaussgap
