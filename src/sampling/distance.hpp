#pragma once

#include "sampling/check.hpp"

// A statistical bracket on W2 between a Gaussian and the target. The inequalities are theorems, but
// their terms are estimates from a check that has not failed, each moved outwards by its error.
namespace gaussgap::sampling {

struct DistanceBracket {
  double lower = 0;
  double upper = INFINITY;
  /// In the coordinates that make the Gaussian standard.
  double lower_whitened = 0;
  double upper_whitened = INFINITY;
};

/// Collective. For the fit that the check started from.
DistanceBracket bracket_distance(const Dynamics& dynamics, const Check& check,
                                 const Communicator& ranks);

/// For any other Gaussian, by the triangle inequality and by its marginals.
DistanceBracket bracket_beside(const Frame& law, const DistanceBracket& of_fit, const Check& check);

/// How far a fit is from another Gaussian.
struct Separation {
  Separation(const Frame& law, const Frame& fit);

  double euclidean;
  double whitened;  ///< in the coordinates of `law`
  /// The most that those stretch the fit's own.
  double stretch;
};

}  // namespace gaussgap::sampling
