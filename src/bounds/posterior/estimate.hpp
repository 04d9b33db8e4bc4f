#pragma once

#include <span>

#include "bounds/posterior/certificate.hpp"

namespace gaussgap {

/// W2 by linearised transport. With T the expected derivatives of order n of U - |z|^2 / 2 along
/// the Gaussian's principal axes, its square is the sum of T^2 / (n! (sum of the indices'
/// precisions)).
class FirstOrderEstimate {
 public:
  /// Starts with the orders 1 and 2, which vanish at the optimum.
  FirstOrderEstimate(const Vector& variances, const WhitenedFit& fit);

  /// Adds the square of an entry of T.
  void add(std::span<const Index> indices, double square);
  Distances distances() const { return {std::sqrt(euclidean_), std::sqrt(whitened_)}; }

 private:
  Vector precisions_;
  double euclidean_ = 0;
  double whitened_ = 0;
};

/// Collective. The estimate for any potential, given its expectations under `law`.
Distances estimate_by_quadrature(const Dynamics& dynamics, const Gaussian& law,
                                 const Expectations& field, const Communicator& ranks);

}  // namespace gaussgap
