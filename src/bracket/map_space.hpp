#pragma once

#include "bracket/map_path.hpp"
#include "gaussian/quadrature/legendre_panels.hpp"

namespace gaussgap::bracket {

/// Every processor rounds it alike.
Matrix matrix_product(const Matrix& left, const Matrix& right);
/// The least squares fit of `values` by the columns of `basis`, which are far from dependent.
Matrix fitted_columns(const Matrix& basis, const Matrix& values, const Vector& weights);

/// The weight of the fit at a squared radius, over the normal density there. Its tails are heavier,
/// since the map must stay invertible where there is almost no mass.
double tempering(double square);

/// Gauss and Legendre's rule on each interval. Its weights are lengths.
AxisRule legendre_rule(const std::vector<double>& breaks, bool fine);
/// That rule for the standard normal law.
AxisRule normal_rule(const std::vector<double>& breaks, bool fine);

/// `count` splines, orthonormal under the fit's weight. The first three span the quadratics, and
/// the rest follow Chebyshev's polynomials of asinh(z / stretch), so they vary slowly far out.
AxisBasis stretched_modes(int dimension, int count, double stretch);

/// The fields among which a step is sought. On a line these are all splines with some breaks, and
/// otherwise the products of stretched modes whose degrees have a Euclidean norm of at most
/// `degree`.
class MapSpace {
 public:
  static MapSpace on_line();
  static MapSpace of_degree(const MapLayout& layout, int degree, double stretch);

  const MapLayout& layout() const { return layout_; }
  const AxisBasis& basis() const { return basis_; }
  int degree() const { return degree_; }
  /// How many coefficients a field has, and which of them may differ from zero.
  Index tensor_size() const { return tensor_size_; }
  const std::vector<Index>& free_entries(int field) const { return free_entries_[field]; }
  /// The fine rule has other nodes, and judges what was fitted on the first.
  AxisRule rule(bool fine) const;

  /// The same with these intervals halved; for a line.
  MapSpace halved(const std::vector<Index>& intervals) const;
  /// The same with a higher degree.
  MapSpace raised(int degree) const { return of_degree(layout_, degree, stretch_); }
  /// Fields of a space that this one contains, to rounding.
  Matrix adopt(const AxisBasis& smaller, const Matrix& coefficients) const;
  /// The fields of S = slope z, to rounding.
  Matrix linear_map(const Matrix& slope) const;

 private:
  MapSpace(MapLayout layout, AxisBasis basis, int degree, double stretch);

  /// The coefficients of functions of one axis, from their values at the nodes of the first rule.
  Matrix project(const Matrix& values) const;

  MapLayout layout_;
  AxisBasis basis_;
  int degree_;
  double stretch_;
  Index tensor_size_ = 1;
  std::vector<std::vector<Index>> free_entries_;
};

}  // namespace gaussgap::bracket
