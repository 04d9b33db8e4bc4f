#pragma once

#include <petscsf.h>

#include "grid/field.hpp"
#include "parallel/petsc.hpp"

namespace gaussgap {

/// Where the cells of a box lie in an array. Those of a row are consecutive.
struct Layout {
  Box box;
  Cell strides{};
  Index first = 0;  ///< the place of the box's first cell

  static Layout row_major(const Box& box, Index first = 0);

  Index offset(const Cell& cell) const {
    Index offset = first;
    for (Index k = 0; k < box.dimension; ++k) offset += (cell[k] - box.start[k]) * strides[k];
    return offset;
  }
};

/// Moves values between the ranks that hold some cells and those that want them, by a PetscSF.
/// A wanted cell past the end of a periodic axis stands for its image, and one that no rank holds
/// is left as it is. Every call is collective.
class Transfer {
 public:
  /// `held` gives each rank's cells and their places in its array. The `wanted` cells are this
  /// rank's choice, and all lie in one array.
  Transfer(const Grid& grid, Communicator ranks, const std::function<Layout(int rank)>& held,
           const std::vector<Layout>& wanted);
  /// From fields that are divided as `like` is.
  Transfer(const Field& like, const std::vector<Layout>& wanted);

  /// The two arrays may be one.
  void fetch(const double* held, double* wanted) const;
  /// The other way. No cell may be wanted twice.
  void put_back(const double* wanted, double* held) const;

 private:
  /// Cells that this rank both holds and wants.
  struct OwnCells {
    Layout held;
    Layout wanted;
  };

  Communicator ranks_;
  std::vector<OwnCells> own_;
  PetscHandle<PetscSF, PetscSFDestroy> others_;
};

/// A field's values in the cells that are one step outside this rank's box along one axis. Past a
/// wall they are zeros.
class Border {
 public:
  /// Collective.
  explicit Border(const Field& field);

  /// The value in such a cell or in one of the rank's own. The rest of its row follows it, unless
  /// it lies past the end of a row.
  const double& at(const Cell& cell) const {
    const Box& box = field_->box();
    for (Index k = 0; k < box.dimension; ++k) {
      if (cell[k] < box.start[k]) return values_[faces_[2 * k].offset(cell)];
      if (cell[k] >= box.along(k).end) return values_[faces_[2 * k + 1].offset(cell)];
    }
    return field_->values()[box.offset(cell)];
  }

 private:
  const Field* field_;
  std::vector<Layout> faces_;
  std::vector<double> values_;
};

}  // namespace gaussgap
