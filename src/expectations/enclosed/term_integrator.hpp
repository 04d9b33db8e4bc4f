#pragma once

#include <vector>

#include "expectations/enclosed/axis_cell.hpp"
#include "expectations/enclosed/term_groups.hpp"
#include "formula/taylor/model_program.hpp"

namespace gaussgap {

/// A group's arguments as polynomials in s, one a row: for a standard normal y, its coordinates are
/// mean + factor y, give or take mean_error + factor_error |y|.
struct TermFrame {
  Matrix mean;
  Matrix factor;  ///< entry (i, j) is row i + k j
  Vector mean_error;
  double factor_error = 0;
  Matrix time;
};

/// What is proved of a group's G on the part [from, to] of a path. Each row of a matrix of
/// polynomials is in a variable that runs from -1 to 1 there.
struct TermPiece {
  double from = -1;
  double to = 1;
  /// Near E G_i h_a(y), in row a + i count, with the products h_a in the order of Monomials.
  Matrix hermite;
  double fit_error = 0;          ///< covers the norm of the errors of orders 0 and 1
  double coefficient_error = 0;  ///< covers that of any one h_a
  double jump_error = 0;         ///< adds to that, for the part of p that is no polynomial
  /// G, less some affine function, is p + e. These are E p p', by entries; bounds on the root mean
  /// squares of e's components; and entry by entry, on what e adds to E p p'.
  Matrix products;
  Vector remainders;
  Matrix products_error;

  /// Why the errors are above the slack, if they are.
  enum class Limit { none, length, work } limit = Limit::none;
  double error_of_length = 0;  ///< of the cells that only a shorter piece would improve
  Index evaluations = 0;
};

/// Integrates one group by Taylor models in s and y: on cells that it bisects, or at the nodes of
/// an exact rule if the group is a polynomial. Local to a rank.
class TermIntegrator {
 public:
  TermIntegrator(const TermGroup& group, int hermite_order);

  const Monomials& hermite_basis() const { return hermite_basis_; }
  /// By how much the limits on work fall, since the formula is long.
  double dearness() const;
  /// If the piece is too long, this returns at once, and only `limit` has a meaning, unless it must
  /// `finish`.
  TermPiece integrate(const TermFrame& frame, double from, double to, double slack, bool finish);

 private:
  class Pass;

  int coordinates_;
  Index outputs_;
  std::vector<AxisCell> nodes_;  ///< empty unless it is a polynomial
  const Monomials& monomials_;   ///< in s and then the cell's own coordinates
  const Monomials& spatial_;
  const Monomials& hermite_basis_;
  std::vector<int> spatial_parts_;  ///< of each of monomials_
  ModelProgram program_;
  std::vector<TaylorModel> scratch_;
};

}  // namespace gaussgap
