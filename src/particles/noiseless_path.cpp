#include "particles/noiseless_path.hpp"

#include <algorithm>

namespace gaussgap {

// Euler's linearly implicit scheme, whose steps grow without limit as a path comes to rest.
Vector follow_drift(const Dynamics& dynamics, double time, Vector x, double duration,
                    const std::function<bool(const Vector&)>& arrived) {
  constexpr int most_trials = 400;
  // The share of a move by which the drift's bending, or its growth, may change it.
  constexpr double tolerance = 0.2;
  const Index size = x.size();
  const double far_out = 1e9 * (1 + x.norm());
  Vector drift = drift_at(dynamics, x, time);
  double step = 0;
  for (int trial = 0; trial < most_trials && duration > 0 && x.norm() < far_out; ++trial) {
    const Matrix jacobian = jacobian_at(dynamics, x, time);
    if (step == 0) step = tolerance / (jacobian.norm() + drift.norm() / (1 + x.norm()) + 1e-300);
    step = std::min(step, duration);
    const Matrix implicit = Matrix::Identity(size, size) - step * jacobian;
    const Vector move = solve(implicit, step * drift);
    if (!(move.norm() > 1e-12 * x.norm()) && step * jacobian.norm() > 1) break;
    const Vector next = drift_at(dynamics, x + move, time);
    const double bending = solve(implicit, step * (next - drift - jacobian * move)).norm();
    const double growth = step * move.dot(jacobian * move);
    if (!(bending <= tolerance * move.norm() && growth <= tolerance * move.squaredNorm())) {
      step /= 3;
      continue;
    }
    x += move;
    drift = next;
    duration -= step;
    step *= 1.7;
    if (arrived && arrived(x)) break;
  }
  return x;
}

}  // namespace gaussgap
