#pragma once

#include <petscsf.h>

#include <span>
#include <vector>

#include "parallel/petsc_shell.hpp"

namespace gaussgap::fokker_planck {

/// A Markov chain whose states are divided among ranks, as the rates in both directions between
/// each of this rank's states and its neighbours. Other ranks' states among those are its ghosts,
/// and are counted after its own.
class Links {
 public:
  struct Link {
    PetscInt other = 0;
    double inward = 0;   ///< the rate from the other state
    double outward = 0;  ///< the rate to it
  };

  /// From a matrix whose columns sum to zero; its diagonal is not read. Collective.
  Links(Mat generator, const Communicator& ranks);
  /// State i has the links from starts[i] to starts[i + 1], which name their other states by their
  /// indices among all ranks'. Collective.
  Links(std::vector<Index> starts, std::vector<Link> links, Communicator ranks);

  const Communicator& ranks() const { return ranks_; }
  Index size() const { return std::ssize(starts_) - 1; }
  Index size_with_ghosts() const { return size() + std::ssize(ghosts_); }
  std::span<const Link> of(Index state) const {
    return {links_.data() + starts_[state], links_.data() + starts_[state + 1]};
  }
  double exit_rate(Index state) const;
  /// The index among all ranks' states of this rank's first one, and of any that it knows.
  Index first() const { return first_; }
  Index global(Index state) const {
    return state < size() ? first_ + state : ghosts_[state - size()];
  }

  // All that follows is collective, and takes values with room for the ghosts.

  void fetch_ghosts(std::span<double> values) const;
  /// The rate of change of each mass, A p. Both ends of a link compute the same net flow, and their
  /// sums are compensated. Rounding thus makes no mass, which over a long step would swamp the
  /// trickle across a barrier.
  void net_inflows(std::span<double> masses, double* inflows) const;
  /// shift I - A, for vectors of masses divided by `scales`, if there are any.
  OwnedMat shifted_matrix(double shift, std::span<const double> scales) const;

 private:
  void find_ghosts();

  Communicator ranks_;
  std::vector<Index> starts_;
  std::vector<Link> links_;
  Index first_ = 0;
  std::vector<PetscInt> ghosts_;
  PetscHandle<PetscSF, PetscSFDestroy> to_ghosts_;
};

/// The sum of the counts of the ranks before this one. Collective.
Index count_before(Index count, const Communicator& ranks);

}  // namespace gaussgap::fokker_planck
