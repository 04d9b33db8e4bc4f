#pragma once

#include "gaussian/gaussian.hpp"

// The margins of a law are its coordinates, and then some contrasts b . theta, one a row.
namespace gaussgap {

/// A law's means and standard deviations of its margins.
struct MarginalMoments {
  MarginalMoments(const Moments& law, const Matrix& contrasts);

  Vector means;
  Vector sds;
  Vector rounding;  ///< covers the errors of both
};

/// What is known of each margin's error, sqrt(error of its mean^2 + error of its sd^2).
struct Margins {
  /// Nothing, of so many.
  static Margins unknown(Index count);
  /// Keeps the better of each bound.
  void improve(const Vector& other_upper, const Vector& other_mean_upper);

  Vector upper;
  Vector lower;
  Vector mean_upper;  ///< at least the error of the mean alone
  Vector estimate;    ///< no bound; NaN where there is none
};

}  // namespace gaussgap
