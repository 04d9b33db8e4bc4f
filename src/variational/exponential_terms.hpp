#pragma once

#include <memory>
#include <optional>

#include "gaussian/whitened.hpp"
#include "target/potential.hpp"

namespace gaussgap {

/// V as a rest plus multiples of exp(a . x + b). Where a . x has the standard deviation s, the mean
/// of such a term comes from s standard deviations out, which may be beyond any quadrature.
struct ExponentialTerms {
  Vector weights;
  Matrix slopes;  ///< a, one a row
  Vector offsets;
  std::shared_ptr<const Potential> rest;

  /// Adds `beta` times the terms' fit, in closed form.
  void add_fit(const FactoredGaussian& law, double beta, WhitenedFit& fit) const;
  /// The expectation of each term.
  Vector means(const FactoredGaussian& law) const;
};

/// None if V's formula has no such term.
std::optional<ExponentialTerms> exponential_terms(const Potential& potential);

}  // namespace gaussgap
