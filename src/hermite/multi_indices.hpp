#pragma once

#include <cstdint>
#include <vector>

#include "numerics/algebra/linear_algebra.hpp"

namespace gaussgap::hermite {

/// The multi-indices of the orthonormal Hermite polynomials up to some degree, in order of degree.
/// So a shorter expansion is the head of a longer one.
class MultiIndices {
 public:
  /// From one index to that with one more power along an axis.
  struct Link {
    std::int32_t raised;
    std::int32_t power;  ///< of the raised index along that axis
  };

  MultiIndices(Index dimension, int degree);

  Index dimension() const { return dimension_; }
  /// How many have at most this degree, which may be negative.
  Index count(int degree) const { return degree < 0 ? 0 : counts_[degree]; }
  /// One an axis, for an index below the top degree.
  const Link* links(Index index) const { return &links_[index * dimension_]; }
  /// The derivative of the raised polynomial is this times the lower one.
  double weight(Link link) const { return roots_[link.power]; }

  /// The coefficients of the gradient of an expansion of this degree, one row an axis.
  void gradient(const double* coefficients, int degree, Matrix& gradients) const;
  /// The adjoint of gradient(): minus the divergence under the Gaussian.
  void gradient_adjoint(const Matrix& field, VectorOut coefficients) const;

 private:
  Index dimension_;
  std::vector<Index> counts_;
  std::vector<Link> links_;
  std::vector<double> roots_;
};

}  // namespace gaussgap::hermite
