#pragma once

#include "hermite/galerkin_flow.hpp"

namespace gaussgap::hermite {

/// Estimates W2 between an expansion p and its frame q, as the root of the largest value of
/// 2 E_(p - q) f - E_(p + q)/2 |grad f|^2 over polynomials f. Local to a rank.
class DualDistance {
 public:
  /// For gradients of a degree up to `most_degree`, which is at most half of the expansion's.
  DualDistance(const Expansion& expansion, const MultiIndices& indices, int most_degree);

  struct Estimate {
    double distance;  ///< NaN if the expansion is so negative somewhere that there is no maximum
    /// How much weighting by p changes the best gradient, as a share of it. What the estimate
    /// leaves out of W2 is of the order of its square.
    double nonlinearity;
  };
  Estimate operator()(int degree) const;

 private:
  void fill_columns(Index index, Index last_axis, int degree, const Vector& column,
                    const Vector& parent_column);
  /// The quadratic form of the gradients, under (p + q)/2 or under q alone.
  Vector apply(const Vector& polynomial, int degree, bool under_both) const;
  /// By conjugate gradients. Empty if the form is not positive.
  Vector maximise(Vector polynomial, int degree, bool under_both) const;

  const Expansion& expansion_;
  const MultiIndices& indices_;
  int most_degree_;
  Matrix gram_;  ///< of the polynomials under (p + q)/2
};

}  // namespace gaussgap::hermite
