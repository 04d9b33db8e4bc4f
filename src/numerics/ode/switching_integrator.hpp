#pragma once

#include <array>
#include <optional>

#include "numerics/ode/ode_integrator.hpp"

namespace gaussgap {

/// Dormand and Prince's explicit steps, which hand over to OdeIntegrator's implicit ones once
/// stability alone would hold them short for long. Output times cost nothing and change no step.
/// It is as collective as its system, which must outlive it.
class SwitchingIntegrator {
 public:
  explicit SwitchingIntegrator(OdeSystem& system) : system_(system) {}

  /// Forgets all earlier steps, and allocates nothing if the size of the state is the same.
  void begin(double time, const Vector& state, double end_time, double longest_step = INFINITY);
  /// Times must not fall. Throws ComputeError if the solution cannot be continued. The reference
  /// lasts until the next call.
  const Vector& advance_to(double time);

  /// After begin(). It also restores what an OdeIntegrator has saved.
  void persist(State& state);

 private:
  static constexpr int stages = 7;

  void step();
  /// The error in tolerances, which is infinite where the system is undefined.
  double attempt(double size);
  void interpolate(double share, Vector& state) const;
  void watch_stiffness(double size);
  void go_implicit();

  OdeSystem& system_;
  double end_time_ = 0;
  double longest_step_ = 0;
  double step_begin_ = 0;
  double step_end_ = 0;
  double next_size_ = 0;
  Index steps_ = 0;
  int stiff_steps_ = 0;
  bool knows_rate_ = false;  ///< whether the last stage is the next step's first
  Vector begin_state_, end_state_, work_;
  std::array<Vector, stages> rates_;
  std::optional<OdeIntegrator> implicit_;
};

}  // namespace gaussgap
