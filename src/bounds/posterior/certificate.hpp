#pragma once

#include <cmath>
#include <string>

#include "bounds/posterior/margins.hpp"
#include "gaussian/whitened.hpp"
#include "target/dynamics.hpp"

namespace gaussgap {

/// A distance W2 from a Gaussian, as it is and in the coordinates that make that Gaussian standard.
struct Distances {
  double euclidean = INFINITY;
  double whitened = INFINITY;
};

/// No bound, but of the right order; or NaN, with the reason as a clause for the user.
struct Estimate : Distances {
  std::string why_missing;
};

/// What is known of W2 between a Gaussian and the target exp(-beta V).
struct Certificate {
  Distances upper;
  double lower = 0;  ///< of the Euclidean distance
  double lower_whitened = 0;
  Margins margins;
  /// The argument behind the Euclidean bound, or why it is infinite, as a clause for the user.
  std::string reason;
  bool declared = false;  ///< whether a bound rests on the user's constants
  bool enclosed = true;   ///< whether none rests on an estimated integral
  Estimate estimate;

  /// Keeps the smaller of each bound.
  void improve(const Distances& bound, const std::string& argument);
};

/// Collective. The best bounds for a Gaussian near the optimum; they hold for any Gaussian. They
/// are of the law's moments(), as those are rounded. The dynamics must have a potential.
Certificate certify(const Dynamics& dynamics, const FactoredGaussian& law,
                    const Communicator& ranks, const Matrix& contrasts = {});

/// Collective. For a Gaussian anywhere: the better of its own bounds and those through the optimum.
Certificate certify_beside(const Dynamics& dynamics, const Gaussian& law,
                           const FactoredGaussian& optimum, const Certificate& of_optimum,
                           const Communicator& ranks, const Matrix& contrasts = {});

/// About the most memory that one rank needs for the optimum and its certificate.
double certificate_bytes(const Dynamics& dynamics);

}  // namespace gaussgap
