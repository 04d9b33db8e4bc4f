#pragma once

#include <limits>

#include "gaussian/whitened.hpp"
#include "numerics/interval/interval.hpp"

// Proved bounds from matrices in floating point. Norms are Frobenius'.
namespace gaussgap {

/// Twice the most that so many operations in a row can err by, relative to the terms' sizes.
inline double rounding_of(Index operations) {
  return static_cast<double>(operations) * std::numeric_limits<double>::epsilon();
}

/// Holds every eigenvalue of a symmetric matrix; the whole line if that is not finite.
Interval eigenvalue_range(const Matrix& matrix);

/// At least the largest factor by which a matrix stretches a vector.
double stretch_bound(const Matrix& matrix);

/// The larger of two upper bounds. One that is not a number bounds nothing.
inline double larger_bound(double first, double second) {
  return std::isnan(first) || std::isnan(second) ? INFINITY : std::max(first, second);
}

/// Measures in the coordinates that a factor A whitens. All is infinite if rounding cannot show
/// that A is invertible.
class Whitening {
 public:
  explicit Whitening(const Matrix& factor);

  /// Y, with |I - Y A| <= defect().
  const Matrix& inverse() const { return inverse_; }
  double defect() const { return defect_; }

  /// At least |inv(A) M|, for every M whose entries are no larger than `sizes`.
  double largest_norm(const Matrix& sizes) const;
  /// At least the operator norm of inv(A) S inv(A)', for a symmetric S whose entries are within
  /// `errors` of `matrix`.
  double form_norm(const Matrix& matrix, const Matrix& errors) const;
  /// At least that of inv(A) S inv(A)' - I. Below 1, S has a factor A (I + E) with E no larger.
  double gap_to(const Matrix& covariance, const Matrix& errors) const;
  /// At least the errors in x . mean and in A'x as they are computed, over |A'x|, for any x.
  double blur(const Vector& mean) const;

 private:
  Matrix factor_;
  Matrix inverse_;
  double defect_;
};

/// At least W2 between N(0, factor factor') and N(0, covariance), which differ by rounding.
double distance_to_covariance(const Matrix& factor, const Matrix& covariance);

/// Holds W2 between two Gaussians.
Interval enclose_distance(const FactoredGaussian& first, const FactoredGaussian& second);

}  // namespace gaussgap
