#pragma once

#include "fokker_planck/resolvent.hpp"
#include "fokker_planck/uniformization.hpp"

namespace gaussgap::fokker_planck {

/// Steps whose cost does not grow with their length. With R = shift (shift I - A)^-1,
///
///     exp(h A) = sum over n of L_n(h shift) (I - R)^n R,
///
/// where L_n is Laguerre's polynomial. The sum is cut when its terms are small in L1 and also
/// beside each cell's own mass, so that the tails stay right. One factorisation serves steps of
/// many lengths. Every call is collective.
class ImplicitSteps {
 public:
  ImplicitSteps(const Generator& generator, ErrorBudget budget)
      : generator_(&generator), budget_(budget), cost_(generator.grid()) {}

  const EliminationCost& cost() const { return cost_; }
  /// The expected nanoseconds for a unit of time, if the next step were taken this way.
  double cost_rate(double age, double duration) const;
  /// Advances masses of some `age` by at most `duration`, and returns the time covered. That is 0,
  /// and the masses are as they were, if the step was too long.
  double step(Field& mass, double age, double duration);
  void persist(State& state);

 private:
  double proposal(double age, double duration) const;
  bool factors_serve(double length) const;
  /// The number of terms that were needed, or 0 if they did not suffice.
  int sum_series(Field& mass, double length, double allowed);

  const Generator* generator_;
  ErrorBudget budget_;
  EliminationCost cost_;
  std::optional<Rates> rates_;
  std::optional<Resolvent> resolvent_;
  double shift_ = 0;
  double wanted_length_ = 0;
  double last_age_ = 0;
  int last_terms_ = 14;
};

}  // namespace gaussgap::fokker_planck
