#pragma once

#include "fokker_planck/generator/petsc_operators.hpp"

namespace gaussgap::fokker_planck {

/// The generator of a wide stencil as a sparse matrix, whose entries can be renewed cheaply. Every
/// call is collective.
class WideMatrix {
 public:
  /// On the vectors of `like`, with no entries yet.
  WideMatrix(const WideStencil& stencil, const Field& like);

  /// Takes the rates of this rank's cells from a Generator's source.
  void fill(const RateSource& source);
  Mat get() const { return matrix_; }
  OwnedMat release() && { return std::move(matrix_); }

 private:
  /// Where a flux's coefficient lies in the rates. It makes two entries: one in the row of the cell
  /// that the flux leaves, and one in that of the cell that it enters.
  struct Place {
    Index offset;
    Index slot;
  };

  Communicator ranks_;
  Patch patch_;
  Index slots_;
  std::vector<Place> places_;
  Rates rates_;
  OwnedMat matrix_;
};

}  // namespace gaussgap::fokker_planck
