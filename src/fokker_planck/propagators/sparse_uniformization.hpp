#pragma once

#include "fokker_planck/generator/wide_matrix.hpp"
#include "fokker_planck/propagators/exponentials.hpp"

namespace gaussgap::fokker_planck {

/// Uniformization by the products of a sparse matrix, for a wide stencil. Its powers may grow if it
/// has negative entries, so their sizes decide the terms and the length of a step. Cells that are
/// faster than any that holds mass are slowed down to the common rate.
class SparseUniformization final : public Exponentials {
 public:
  SparseUniformization(const Generator& generator, ErrorBudget budget)
      : generator_(&generator), budget_(budget) {}

  void restart(RateSource source) override;
  double step(Field& mass, double age, double duration, double most_jumps) override;
  void flush(Field& /*mass*/) override {}
  void persist(State& state, Field& mass) override;

  double rate() const override { return rate_; }
  double work_rate() const override;
  double jumps() const override { return jumps_; }

  // These take values of any sign, and slow no cell down.

  /// The rate of the fastest cell.
  double largest_speed(const Field& like);
  /// Replace the values v by exp(length A) v, and by A v.
  void exponentiate(Field& values, double length);
  void multiply(Field& values);

 private:
  void prepare(const Field& like);
  /// Replaces the values by the mixture, to a share `tail` of their size, unless the powers grow so
  /// much that rounding would spoil it.
  bool mix(Field& values, double rate, double length, double tail) const;

  const Generator* generator_;
  ErrorBudget budget_;
  RateSource source_;
  bool filled_ = false;
  std::optional<WideMatrix> matrix_;
  Vector speeds_;  ///< of each cell: the least rate at which its powers stay moderate

  double rate_ = 0;
  double headroom_ = 1.2;  ///< of the rate over that of the cells that hold mass
  double step_jumps_ = 64;
  double jumps_ = 0;
};

}  // namespace gaussgap::fokker_planck
