#pragma once

#include "target/regression/regression.hpp"

// The files that use this follow docs/theory/regression-bracket.md. U is beta V in the whitened
// coordinates of a Gaussian, and a row sees the linear predictor centre + spread u . Z.
namespace gaussgap {

/// The highest Hermite order of l'' that a row keeps.
inline constexpr int kept_row_order = 6;

/// This rank's share of a regression's rows, with their expansions and all their errors.
struct ExpandedRows {
  /// Collective. `blur` <= most_blur is the most, in spreads, that rounding moves a centre or a
  /// spread, and `turn` the same for a direction.
  ExpandedRows(const Regression& model, double beta, const FactoredGaussian& law, double blur,
               double turn, Communicator ranks);

  Index count() const { return centres.size(); }
  Index dimension() const { return directions.cols(); }
  /// Collective. The sum of size u u' over all rows.
  Matrix form(const Vector& sizes) const;
  /// At most the least, and at least the greatest, eigenvalue of what a positive semidefinite sum
  /// of such terms would be without rounding.
  double least_eigenvalue(const Matrix& sum) const;
  double greatest_eigenvalue(const Matrix& sum) const;
  /// At least the root mean square of what a row's l'' has beyond this order.
  Vector rests_beyond(int order) const;

  const RowLoss& loss;
  Communicator ranks;
  double blur;
  /// Covers, relative to a term of degree 3 in a row, the errors of its spread, direction and sum.
  double rounding;

  Matrix directions;
  Vector centres;
  Vector spreads;
  Vector weights;  ///< beta too
  Vector scales;   ///< weight spread^2, which turns a row's l'' into its part of hess U
  RowExpansions series;
  RowErrors errors;

  // Of all rows together.
  Matrix prior;  ///< P
  WhitenedFit fit;
  double gradient = 0;    ///< at least |E grad U|
  double mean_error = 0;  ///< of |E hess U - I|
  /// Of the parts of hess U of the kept orders from 1 on, in the root mean square.
  double higher_error = 0;
};

}  // namespace gaussgap
