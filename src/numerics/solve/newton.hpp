#pragma once

#include "numerics/algebra/linear_algebra.hpp"

namespace gaussgap {

/// Damped Newton steps towards a zero of `value`, as long as they lower its norm and stay within
/// `reach` of the origin. Returns whether `x` has come to one.
template <class Value, class Jacobian>
bool seek_zero(const Value& value, const Jacobian& jacobian, Vector& x, double reach = INFINITY) {
  Vector here = value(x);
  const double first = here.norm();
  for (int iteration = 0; iteration < 60 && x.norm() < reach; ++iteration) {
    if (here.isZero(0)) return true;
    Vector move = -solve(jacobian(x), here);
    if (!move.allFinite()) break;
    if (move.norm() <= 1e-13 * x.norm()) return true;
    Vector next = value(x + move);
    for (int halving = 0; halving < 20 && !(next.norm() < here.norm()); ++halving) {
      move /= 2;
      next = value(x + move);
    }
    if (!(next.norm() < here.norm())) break;
    x += move;
    here = next;
  }
  return here.norm() < 1e-9 * first;
}

}  // namespace gaussgap
