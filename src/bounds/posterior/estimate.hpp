#pragma once

#include <span>

#include "bounds/posterior/certificate.hpp"
#include "target/wells.hpp"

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
  /// The mean square of the whitened gradient's residual along each axis, as far as T was added.
  const Vector& residual_squares() const { return residual_squares_; }
  /// None if the whole residual, with these mean squares, is too large for the series.
  Estimate result(const Vector& residual_squares) const;

 private:
  Vector precisions_;
  Vector residual_squares_;
  /// The part of those that comes from entries shared with narrower axes.
  Vector leaks_;
  double euclidean_ = 0;
  double whitened_ = 0;
};

/// Collective. The estimate for any potential, given its expectations under `law`. It allows for
/// the other wells and for heavy tails.
Estimate estimate_by_quadrature(const Dynamics& dynamics, const Gaussian& law,
                                const Expectations& field, const Communicator& ranks);

/// Collective. The same from about a thousand gradients, for a sampled optimum with these wells.
Estimate estimate_by_sampling(const Dynamics& dynamics, const Gaussian& law,
                              const std::vector<Well>& wells, const Communicator& ranks);

/// For another Gaussian, which is `apart` from the optimum, and whose whitening stretches the
/// optimum's by at most `stretch`.
Estimate estimate_beside(const Estimate& of_optimum, const Distances& apart, double stretch);

}  // namespace gaussgap
