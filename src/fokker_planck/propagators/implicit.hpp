#pragma once

#include "fokker_planck/propagators/propagator.hpp"
#include "fokker_planck/resolvent/resolvent.hpp"

namespace gaussgap::fokker_planck {

/// Steps whose cost does not grow with their length. With R = shift (shift I - A)^-1,
///
///     exp(h A) p = sum over n of L_n(h shift) (I - R)^n R p,
///
/// where L_n is Laguerre's polynomial. The sum is cut when its terms are small in L1 and also
/// beside each cell's own mass, so that the tails stay right. One series serves every time within
/// its span, and one factorisation serves spans of many lengths. Every call is collective.
class ImplicitSteps {
 public:
  /// The memory, on all ranks, must hold a Resolvent.
  ImplicitSteps(const Generator& generator, ErrorBudget budget, double memory_bytes);

  /// The expected nanoseconds for a unit of time, if the next step were taken this way. It is 0
  /// within a span, which must be followed to its end.
  double cost_rate(double age) const;
  /// Advances masses of some `age` by at most `duration`, and returns the time covered. That is 0,
  /// and the masses are as they were, if the span was too long.
  double step(Field& mass, double age, double duration);
  /// The expected nanoseconds of the work so far.
  double effort() const { return effort_; }
  void persist(State& state, const Field& like);

 private:
  double proposal(double age) const;
  bool factors_serve(double length) const;
  double continue_span(Field& mass, double age, double duration);
  bool begin_span(const Field& mass, double age);
  const Field& term(int n, double tolerance);
  /// The number of terms that were needed, or 0 if they did not suffice.
  int sum_series(double length, Field& mass);

  const Generator* generator_;
  ErrorBudget budget_;
  ResolventCost surest_;  ///< for when iterations stall
  ResolventCost cost_;
  int stalls_ = 0;
  std::optional<Links> links_;
  std::optional<Resolvent> resolvent_;
  double shift_ = 0;
  int spans_with_shift_ = 0;

  std::optional<Field> origin_;  ///< the masses at the start of the span, while it lasts
  std::vector<Field> terms_;
  double origin_age_ = 0;
  double span_ = 0;
  double wanted_span_ = 0;
  int last_terms_ = 14;
  double effort_ = 0;
};

}  // namespace gaussgap::fokker_planck
