#pragma once

#include <cmath>
#include <string>

#include "target/dynamics.hpp"
#include "target/whitened.hpp"

namespace gaussgap {

/// A distance W2 from a Gaussian, as it is and in the coordinates that make that Gaussian standard.
struct Distances {
  double euclidean = INFINITY;
  double whitened = INFINITY;
};

/// What is known of W2 between a Gaussian and the target exp(-beta V).
struct Certificate {
  Distances upper;     ///< proved
  Distances estimate;  ///< to first order; not a bound
  double lower = 0;    ///< proved, of the Euclidean distance
  /// The argument behind the Euclidean bound, or why it is infinite, as a clause for the user.
  std::string reason;
  bool declared = false;  ///< whether a bound rests on the user's constants

  /// Keeps the smaller of each bound.
  void improve(const Distances& bound, const std::string& argument);
};

/// Collective. The best proved bounds for a Gaussian near the optimum; they hold for any Gaussian.
/// The dynamics must have a potential.
Certificate certify(const Dynamics& dynamics, const FactoredGaussian& law,
                    const Communicator& ranks);

/// Collective. For a Gaussian anywhere: the better of its own bounds and those through the optimum.
Certificate certify_beside(const Dynamics& dynamics, const Gaussian& law,
                           const FactoredGaussian& optimum, const Certificate& of_optimum,
                           const Communicator& ranks);

/// For each coordinate, a bound on sqrt(error of its mean^2 + error of its standard deviation^2).
Vector marginal_errors(const Moments& law, const Distances& upper);

}  // namespace gaussgap
