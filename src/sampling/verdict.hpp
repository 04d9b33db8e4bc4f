#pragma once

#include "sampling/summary.hpp"

// A coefficient's error is sqrt(error of its mean^2 + error of its sd^2), in the fit's sds.
namespace gaussgap::sampling {

inline constexpr double tolerated_error = 0.1;

enum class Verdict { good, poor, unknown };

/// A fit that is to be judged.
struct Claim : Marginals {
  /// The standard error of its means in its sds, if they were read off draws of it.
  double noise = 0;
};

/// What is shown of each coefficient's error.
struct ErrorRange {
  Vector least;
  Vector most;

  Verdict verdict() const;
};

/// Each coefficient's error, if the target has these marginals.
Vector errors_of(const Marginals& fit, const Marginals& target);

/// So many standard errors that, among `size` coefficients, chance gives none an error of that size
/// in a thousand runs.
double chance_margin(Index size);

/// By a summary of the target that can be trusted.
ErrorRange range_of_errors(const Claim& fit, const Summary& target);

/// By chains that started at the fit and have not converged. Their moves leave the target
/// unchanged, so they cannot leave a right fit; but staying near one shows nothing.
ErrorRange range_from_departure(const Claim& fit, const Matrix& draws);

}  // namespace gaussgap::sampling
