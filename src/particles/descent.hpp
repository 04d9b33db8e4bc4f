#pragma once

#include <memory>

#include "target/dynamics.hpp"

namespace gaussgap {

/// The gradient flow x' = -grad V of one point, and its explicit and implicit Euler steps. Local to
/// a rank. Failures are ComputeErrors. The dynamics must have a potential and outlive this.
class EuclideanDescent {
 public:
  /// `length` is a typical distance, which sets the flow's absolute accuracy.
  EuclideanDescent(const Dynamics& dynamics, const Vector& start, double length, double duration);
  ~EuclideanDescent();

  double potential(const Vector& point) const;
  /// x - step grad V(x), unless that shows the step to be unstable.
  Vector gradient_step(const Vector& point, double step) const;
  /// The minimum of V(y) + |y - x|^2 / (2 step) that is reached by descending from x.
  Vector proximal_step(const Vector& point, double step) const;

  /// Times must not fall.
  Vector flow_at(double time);
  void persist(State& state);

 private:
  class Landscape;
  struct Path;

  std::unique_ptr<Path> path_;
};

}  // namespace gaussgap
