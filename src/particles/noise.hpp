#pragma once

#include "target/dynamics.hpp"

namespace gaussgap {

/// The term C dB of a Dynamics, which must outlive it.
class Noise {
 public:
  explicit Noise(const Dynamics& dynamics);

  /// Turns standard normals, one row a point, into that term over a step that starts at `points`.
  void scale(const PointsIn& points, double time, double step, Matrix& normals) const;

 private:
  const Dynamics* dynamics_;
  // C, if it is constant: its diagonal, or else all of it.
  Vector diagonal_;
  Matrix full_;
};

}  // namespace gaussgap
