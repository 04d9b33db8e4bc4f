#include "hermite/dual_distance.hpp"

#include <cmath>

#include "numerics/algebra/blas.hpp"

namespace gaussgap::hermite {

DualDistance::DualDistance(const Expansion& expansion, const MultiIndices& indices, int most_degree)
    : expansion_(expansion),
      indices_(indices),
      most_degree_(most_degree),
      gram_(indices.count(most_degree), indices.count(most_degree)) {
  Vector halfway = expansion.coefficients.head(indices.count(2 * most_degree)) / 2;
  halfway[0] = 1;
  fill_columns(0, 0, 0, halfway, {});
}

// A column is the density times one polynomial. The three-term recurrence gives those with one more
// power, and each step loses a degree of what is known.
void DualDistance::fill_columns(Index index, Index last_axis, int degree, const Vector& column,
                                const Vector& parent_column) {
  gram_.col(index) = column.head(gram_.rows());
  if (degree == most_degree_) return;
  const int known = 2 * most_degree_ - degree - 1;
  const Index rows = indices_.count(known);
  const Index lower_rows = indices_.count(known - 1);
  Vector next(rows);
  for (Index axis = last_axis; axis < indices_.dimension(); ++axis) {
    const MultiIndices::Link raising = indices_.links(index)[axis];
    next.setZero();
    if (raising.power > 1) next = -std::sqrt(raising.power - 1) * parent_column.head(rows);
    for (Index row = 0; row < rows; ++row) {
      const MultiIndices::Link link = indices_.links(row)[axis];
      next[row] += indices_.weight(link) * column[link.raised];
      if (row < lower_rows) next[link.raised] += indices_.weight(link) * column[row];
    }
    next /= indices_.weight(raising);
    fill_columns(raising.raised, axis, degree + 1, next, column);
  }
}

Vector DualDistance::apply(const Vector& polynomial, int degree, bool under_both) const {
  Matrix gradients;
  indices_.gradient(polynomial.data(), degree + 1, gradients);
  gradients = matrix_product(expansion_.metric, gradients);
  const Index count = gradients.cols();
  if (under_both) gradients = matrix_product(gradients, gram_.topLeftCorner(count, count));
  Vector result(polynomial.size());
  indices_.gradient_adjoint(gradients, result);
  return result;
}

Vector DualDistance::maximise(Vector polynomial, int degree, bool under_both) const {
  constexpr double tolerance = 1e-7;  // of the maximum
  constexpr int most_iterations = 1000;
  Vector diagonal = Vector::Zero(polynomial.size());
  for (Index index = 0; index < indices_.count(degree); ++index) {
    for (Index axis = 0; axis < indices_.dimension(); ++axis) {
      const MultiIndices::Link link = indices_.links(index)[axis];
      const double weight = under_both ? std::abs(gram_(index, index)) : 1;
      diagonal[link.raised] += link.power * expansion_.metric(axis, axis) * weight;
    }
  }
  diagonal[0] = INFINITY;  // the constant plays no part
  // The diagonal may understate what is left by as much as this.
  const Vector scales = expansion_.metric.diagonal().cwiseSqrt().cwiseInverse();
  const double skew =
      symmetric_eigenvalues(scales.asDiagonal() * expansion_.metric * scales.asDiagonal())[0];

  const Vector wanted = expansion_.coefficients.head(polynomial.size());
  const double size = wanted.dot(wanted.cwiseQuotient(diagonal));
  Vector left = wanted - apply(polynomial, degree, under_both);
  Vector direction = Vector::Zero(left.size());
  double previous = INFINITY;
  for (int iteration = 0; iteration < most_iterations; ++iteration) {
    const Vector scaled = left.cwiseQuotient(diagonal);
    const double square = left.dot(scaled);
    if (square <= tolerance * skew * size) return polynomial;
    direction = scaled + square / previous * direction;
    const Vector change = apply(direction, degree, under_both);
    const double bend = direction.dot(change);
    if (!(bend > 0)) break;
    polynomial += square / bend * direction;
    left -= square / bend * change;
    previous = square;
  }
  return {};
}

DualDistance::Estimate DualDistance::operator()(int degree) const {
  const Vector wanted = expansion_.coefficients.head(indices_.count(degree + 1));
  const Vector linear = maximise(Vector::Zero(wanted.size()), degree, false);
  const Vector best = linear.size() > 0 ? maximise(linear, degree, true) : Vector();
  if (best.size() == 0) return {NAN, NAN};
  const double square = best.dot(2 * wanted - apply(best, degree, true));
  const Vector change = best - linear;
  if (square <= 0) return {0, 0};
  return {std::sqrt(square), std::sqrt(change.dot(apply(change, degree, false)) / square)};
}

}  // namespace gaussgap::hermite
