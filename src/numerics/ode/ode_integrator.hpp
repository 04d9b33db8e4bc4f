#pragma once

#include <complex>
#include <functional>
#include <memory>
#include <vector>

#include "base/state.hpp"
#include "numerics/algebra/linear_algebra.hpp"

namespace gaussgap {

/// The Jacobian J of an OdeSystem, or a rough stand-in for it. It affects the cost of a step, and
/// not its result.
class Linearisation {
 public:
  virtual ~Linearisation() = default;
  /// Prepares for the shifts of one step size.
  virtual void factor(std::span<const std::complex<double>> shifts) {
    shifts_.assign(shifts.begin(), shifts.end());
  }
  /// Replaces `vector` by inv(shifts[shift] I - J) vector.
  virtual void solve(Index shift, std::span<std::complex<double>> vector) const = 0;

 protected:
  std::vector<std::complex<double>> shifts_;
};

/// y' = f(t, y).
class OdeSystem {
 public:
  virtual ~OdeSystem() = default;

  /// Throws ComputeError where f is undefined. The integrator then tries a shorter step, and passes
  /// the error on if no step is short enough.
  virtual void rate(double time, const Vector& state, Vector& rate) = 0;

  /// Called first in each step: the time after `time`, and at most `until`, at which it must stop.
  virtual double next_stop(double /*time*/, double until) { return until; }
  /// Called last: the share of a step within the tolerance that has passed over nothing unseen.
  /// Unless it is 1, the step is taken again that much shorter. `path` gives the state at a share
  /// of it.
  virtual double trusted_share(double /*time*/, double /*size*/,
                               const std::function<Vector(double)>& /*path*/) const {
    return 1;
  }

  /// Called at the start of each step.
  virtual void begin_step(const Vector& /*state*/) {}
  /// Replaces a change of `state` by its size in tolerances, linearly; a step passes if the largest
  /// entry of its error is then below 1. For most systems:
  /// `change.array() /= tolerance * (scale + state.array().abs())`.
  virtual void in_tolerances(const Vector& state, VectorOut change) const = 0;

  /// Called right after rate() at the same point. Null for finite differences and dense LU, which
  /// suit up to about a hundred unknowns.
  virtual std::unique_ptr<Linearisation> linearise(double /*time*/, const Vector& /*state*/) {
    return nullptr;
  }
};

/// An L-stable, error-controlled Radau IIA collocation method. It chooses its own steps, and the
/// tolerance holds for the polynomial that interpolates each of them, so output times cost nothing.
/// It is as collective as its system, which must outlive it.
class OdeIntegrator {
 public:
  /// The system is never evaluated past `end_time`, and no step is longer than `longest_step`.
  OdeIntegrator(OdeSystem& system, double start_time, const Vector& state, double end_time,
                double longest_step = INFINITY);
  OdeIntegrator(OdeIntegrator&&) noexcept;
  ~OdeIntegrator();

  /// Takes one step. Throws ComputeError if the solution cannot be continued from step_end().
  void step();
  /// Steps until `time` is covered, and returns the state there. Times must not fall.
  Vector advance_to(double time);

  /// The last step; before the first, both are the starting time.
  double step_begin() const { return step_begin_; }
  double step_end() const { return step_end_; }
  /// The interpolant at a time within the last step, and its derivative.
  Vector state_at(double time) const;
  Vector derivative_at(double time) const;

  void persist(State& state);

 private:
  class Collocation;

  /// Guesses the next step's stages from the last step, if that is likely to help.
  bool extrapolate_stages(double size);
  double growth_after(double size, double error) const;
  void check_progress();
  [[noreturn]] void give_up() const;

  double end_time_ = 0;
  double longest_step_;
  double step_begin_ = 0;
  double step_end_ = 0;
  double next_size_ = 0;
  double last_error_ = 0;  ///< in tolerances
  double start_time_ = 0;
  double checked_time_ = 0;
  Index steps_ = 0;
  Vector begin_state_;
  Vector end_state_;
  Matrix increments_;  ///< of the last step's stages over begin_state_, one a column
  std::unique_ptr<Collocation> collocation_;
};

}  // namespace gaussgap
