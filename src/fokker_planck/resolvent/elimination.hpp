#pragma once

#include "fokker_planck/resolvent/front.hpp"
#include "fokker_planck/resolvent/links.hpp"
#include "grid/box.hpp"

namespace gaussgap::fokker_planck {

/// What an Elimination on a grid takes on all ranks together. Times are one core's, in nanoseconds.
struct EliminationCost {
  double factorisation = 0;
  double solve = 0;
  double bytes = 0;

  explicit EliminationCost(const Grid& grid);
  /// Whether the factors fit in part of this memory and take no more than minutes.
  bool feasible(double memory_bytes) const {
    return bytes < 0.6 * memory_bytes && factorisation < 3e11;
  }
};

/// (shift I - A)^-1, by nested dissection without subtractions: masses stay non-negative and each
/// is accurate relative to itself, however stiff or metastable A is. A general sparse LU loses
/// both once the shift is below the rounding of the diagonal.
///
/// Each rank eliminates the states that have no link to an earlier rank. The rest follow as the
/// ranks are joined in pairs, in the tree in which a Partition divides them. Every call is
/// collective.
class Elimination {
 public:
  /// This rank's states are the cells of the box `own` of the grid, row-major.
  Elimination(const Links& links, double shift, const Grid& grid, const Box& own);

  /// The two arrays may be one.
  void solve(const double* in, double* out);

 private:
  class Dissection;

  /// Another rank, and the states that are left of the later one's subtree.
  struct Joint {
    int rank = 0;
    std::vector<Index> states;
    FrontFactors factors;  ///< of the states that the joining frees
  };

  void send_values(const Joint& joint) const;
  void receive_values(const Joint& joint, bool adding);

  Communicator ranks_;
  Index size_;
  std::vector<FrontFactors> inside_;
  std::vector<Joint> children_;
  Joint parent_;
  std::vector<double> values_;
  std::vector<double> work_;
  double entries_ = 0;
};

}  // namespace gaussgap::fokker_planck
