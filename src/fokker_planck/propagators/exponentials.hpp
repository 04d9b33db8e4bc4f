#pragma once

#include "fokker_planck/generator/rates.hpp"
#include "fokker_planck/propagators/propagator.hpp"

namespace gaussgap::fokker_planck {

/// exp(t A) as a Poisson mixture of the powers of I + A / rate. Every call is collective.
class Exponentials {
 public:
  virtual ~Exponentials() = default;

  /// By the fused stencil, or by a sparse matrix if the generator, which must outlive them, is
  /// wide. A `fixed_box` keeps the arrays on the whole grid, for a source that caches rates.
  static std::unique_ptr<Exponentials> make(const Generator& generator, const Communicator& ranks,
                                            ErrorBudget budget, bool fixed_box);

  /// Must be called before the first step, and when the rates or the field change from outside.
  virtual void restart(RateSource source) = 0;
  /// Advances masses of some `age` by at most `duration`, in no more than `most_jumps` expected
  /// jumps, and returns the time covered. The field is up to date only after flush().
  virtual double step(Field& mass, double age, double duration, double most_jumps) = 0;
  virtual void flush(Field& mass) = 0;
  /// Restores what makes the same steps follow. The masses come first.
  virtual void persist(State& state, Field& mass) = 0;

  /// The jumps in a unit of time, their work in cells of the fused stencil, and the jumps so far.
  virtual double rate() const = 0;
  virtual double work_rate() const = 0;
  virtual double jumps() const = 0;

  /// For a caller that need not see the flow on its way.
  static constexpr double most_jumps_a_step = 4096;
};

}  // namespace gaussgap::fokker_planck
