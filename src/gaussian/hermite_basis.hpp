#pragma once

#include <vector>

#include "numerics/algebra/linear_algebra.hpp"

namespace gaussgap {

/// The products of Hermite polynomials with a total order from 2 to `order`, orthonormal under the
/// standard normal law.
class HermiteBasis {
 public:
  /// Built once and kept.
  static const HermiteBasis& get(Index dimension, int order);

  Index size() const { return static_cast<Index>(powers_.size()); }
  /// One row a node, one column a polynomial.
  Matrix evaluate(const PointsIn& nodes) const;

  /// The part of order `order` of an expansion (one row a polynomial) as a symmetric tensor of the
  /// same norm, one row an entry.
  Matrix tensor(const Matrix& coefficients, int order) const;

 private:
  HermiteBasis(Index dimension, int order);

  int order_;
  std::vector<std::vector<int>> powers_;
  std::vector<double> entry_weights_;        ///< one over the root of each polynomial's entry count
  std::vector<std::vector<Index>> entries_;  ///< by order: the polynomial of each tensor entry
};

/// Row i has h_k(points[i]) for k < order.
Matrix hermite_table(const Vector& points, int order);

}  // namespace gaussgap
