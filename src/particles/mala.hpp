#pragma once

#include <map>

#include "particles/cloud.hpp"
#include "target/dynamics.hpp"

namespace gaussgap {

/// The Metropolis-adjusted Langevin algorithm, one chain a particle. Its particles are the same,
/// bit for bit, on any number of ranks. The dynamics must have a potential, and outlive it.
class Mala {
 public:
  /// Points, one a row, with V and its gradient.
  struct Chains {
    Chains(const Potential& potential, const PointsIn& points);

    Matrix positions;
    Vector values;
    Matrix gradients;
  };
  /// The logarithms, over beta, of Metropolis and Hastings's ratios for moves made with `kicks`.
  static void log_ratios(const Chains& now, const Chains& proposed, const Matrix& kicks,
                         double step, Vector& logs);

  Mala(const Dynamics& dynamics, Cloud start, const ParticleOptions& options);

  /// Collective. A proposal where V is undefined is rejected; a start there is a ComputeError.
  void advance_to(Index steps);
  const Cloud& cloud() const { return cloud_; }
  /// Of all proposals so far; 1 before the first.
  double acceptance_rate() const;
  /// Collective. How many particles have accepted no proposal.
  Index unmoved() const;
  void persist(State& state);

 private:
  /// Returns how many proposals were accepted.
  Index advance_block(Index row, Index count, Index steps);

  const Dynamics* dynamics_;
  Matrix first_positions_;
  ParticleOptions options_;
  Cloud cloud_;
  /// Each block as the last advance left it, which saves an evaluation at the next.
  std::map<Index, Chains> blocks_;
  Index steps_ = 0;
  double accepted_ = 0;
};

}  // namespace gaussgap
