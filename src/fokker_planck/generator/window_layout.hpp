#pragma once

#include "fokker_planck/generator/outline.hpp"
#include "fokker_planck/generator/patch.hpp"

namespace gaussgap::fokker_planck {

/// How the box around an outline is divided among ranks for products. Each rank gets an equal
/// share of the cells within the outline, wherever they are; a small box uses fewer ranks, and a
/// line uses one.
class WindowLayout {
 public:
  WindowLayout(const Grid& grid, const Outline& outline, const Communicator& ranks);

  /// This rank's cells, which may be none.
  const Box& own() const { return own_; }
  /// Those and `depth` planes from each neighbour.
  const Patch& patch() const { return patch_; }
  /// The number of products between two exchanges of planes.
  Index depth() const { return depth_; }
  bool has_neighbour(int side) const { return neighbours_[side] != MPI_PROC_NULL; }

  /// Copy the window's cells between a field and an array on the patch. Collective.
  void load(const Field& field, double* array) const;
  void store(const double* array, Field& field) const;

  /// Starts to fetch an array's neighbouring planes. Its own planes may change at once.
  void begin_exchange(double* array);
  void end_exchange();

 private:
  void divide(const Outline& outline);
  Box part(int rank) const { return box_.with(0, {cuts_[rank], cuts_[rank + 1]}); }
  void transfer(const Field& field, const double* from, double* to, bool loading) const;

  Communicator ranks_;
  Box box_;
  std::vector<Index> cuts_;
  int working_ranks_ = 1;
  Box own_;
  Patch patch_;
  Index depth_ = 0;
  std::array<int, 2> neighbours_{MPI_PROC_NULL, MPI_PROC_NULL};
  std::array<std::vector<double>, 2> outgoing_;
  std::vector<MPI_Request> requests_;
};

}  // namespace gaussgap::fokker_planck
