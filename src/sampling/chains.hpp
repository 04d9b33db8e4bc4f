#pragma once

#include "sampling/proposal.hpp"
#include "sampling/summary.hpp"

namespace gaussgap::sampling {

/// Points, one a row, with beta V at each.
struct Draws {
  Matrix points;
  Vector energies;

  Index count() const { return energies.size(); }
  void append(const Draws& more);
  /// The logarithm of the target's density over that of `law` at each, but for a constant.
  Vector log_ratios(const Frame& law) const { return -energies - law.log_density(points); }
};

/// draw_groups chains of Hamiltonian Monte Carlo, which share their tuning and take their steps
/// together. They move in the coordinates of a Gaussian, whose own part of the motion is a rotation
/// and is made exactly (Shahbaba, Lan, Johnson and Neal, 2014). The ranks share out the chains, and
/// all is collective.
class Chains {
 public:
  /// They start at draws of the proposal, which must outlive them.
  Chains(const Dynamics& dynamics, const Proposal& proposal, std::uint64_t seed,
         Communicator ranks);

  /// Tunes the step, the length of a path and the coordinates, in rounds until they are steady.
  void warm_up();
  /// So many more draws of each chain, each after `spacing` moves.
  Draws sample(Index count, Index spacing);
  /// Also forgets the moves and divergences so far.
  void halve_step();

  /// Of all chains together, since the step was set.
  double moves() const { return moves_; }
  /// The moves among them whose energy blew up, as it does where the step is too long.
  double divergences() const { return divergences_; }
  /// Since the start.
  double gradients() const { return gradients_; }
  /// What one more move of every chain takes.
  double gradients_per_move() const;

 private:
  /// This rank's chains.
  struct State {
    Matrix points;
    Matrix whitened;
    Vector energies;
    Matrix forces;  ///< the gradient in whitened coordinates, less the Gaussian's own
  };

  // These are local to a rank.
  void evaluate(State& state);
  void take_chain(const State& from, Index chain);
  /// For each chain, its chance of acceptance and whether it diverged.
  Matrix move();
  void jump();

  double step() const;
  void use_frame(const Frame& frame);
  /// Returns the later points of so many moves.
  Matrix tune_step(Index count);
  /// Returns whether anything changed much.
  bool tune_frame(const Matrix& points);

  const Dynamics& dynamics_;
  const Proposal& proposal_;
  std::uint64_t seed_;
  Communicator ranks_;
  Range own_;
  Frame frame_;
  Matrix to_points_;
  Matrix to_forces_;
  Matrix slopes_;
  State state_;
  Index iteration_ = 0;
  /// The step is one of a ladder, so that no rounding of a sum can move it a little.
  int rung_ = 0;
  double path_length_;
  double moves_ = 0;
  double divergences_ = 0;
  double gradients_ = 0;
};

}  // namespace gaussgap::sampling
