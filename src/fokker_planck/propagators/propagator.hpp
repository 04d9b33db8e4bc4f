#pragma once

#include "grid/field.hpp"

namespace gaussgap::fokker_planck {

/// How the error allowed over a run is shared among its steps.
struct ErrorBudget {
  double tolerance = 0;
  double horizon = 0;

  /// Half goes by length, and half by the logarithm of time, over some 26 decades.
  double share(double age, double length) const {
    return tolerance * (length / horizon + length / (age + length) / 60) / 2;
  }
};

/// One way to apply exp(t A) to the masses. Every call is collective.
class Propagator {
 public:
  virtual ~Propagator() = default;

  /// Advances masses of some `age` by at most `duration`, and returns the time covered, which may
  /// be 0 if the step must be tried again. The field is up to date only after flush().
  virtual double step(Field& mass, double age, double duration) = 0;
  virtual void flush(Field& /*mass*/) {}
  /// The work so far, in nanoseconds of one typical core. It is a count, not a timing.
  virtual double effort() const { return 0; }
  /// The masses have been restored before.
  virtual void persist(State& /*state*/, Field& /*mass*/) {}
};

}  // namespace gaussgap::fokker_planck
