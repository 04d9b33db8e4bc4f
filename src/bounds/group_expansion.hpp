#pragma once

#include <array>
#include <vector>

#include "expectations/enclosed/term_groups.hpp"
#include "formula/taylor/model_program.hpp"

namespace gaussgap {

/// Gauss and Legendre's rule with this many times is exact for the square of a polynomial of degree
/// 7 in moments that are quartics in time.
inline constexpr int quartic_nodes = 30;
/// Quantities at those times, one a column.
using AtNodes = Eigen::Array<double, quartic_nodes, Eigen::Dynamic>;
/// Quartics in time by their coefficients in Bernstein's basis, one a column.
using Quartics = Eigen::Matrix<double, 5, Eigen::Dynamic>;

/// That rule on [0, 1].
struct QuarticRule {
  Eigen::Array<double, quartic_nodes, 1> times, weights;
  Eigen::Matrix<double, quartic_nodes, 5> values, rates;  ///< of Bernstein's basis

  static const QuarticRule& get();
};

/// A path of Gaussians: the mean, and then the covariance.
struct QuarticPath {
  Quartics moments;
  double begin = 0;
  double length = 0;
};

/// A field along a path, as a polynomial field and a remainder.
struct ExpandedField {
  AtNodes mean;   ///< of the polynomial field
  AtNodes slope;  ///< its mean Jacobian, row by row
  /// By component, at least the root mean square of the polynomial field's residual, over the path
  /// and its Gaussians, and of the remainder, under any one of them.
  Vector residual, remainder;
  /// What the rounding of a value of the field is relative to.
  double gross = 0;
  bool shorter_helps = false;  ///< whether some term changes more along the path than across it
};

/// Replaces one group of terms by its Taylor polynomial about a short path, whose Gaussian moments
/// are then exact. docs/theory/enclosures.md has the method. Local to a rank.
class GroupExpansion {
 public:
  explicit GroupExpansion(const TermGroup& group);

  /// The places in ExpandedField::slope that the group adds to.
  std::vector<Index> slope_entries() const;
  void add_to(ExpandedField& field, const QuarticPath& path);

 private:
  struct Entry {
    Index axis;
    Index own;  ///< a coordinate or an output of the group
    double weight;
  };
  /// coefficients[to] += weight * factors[factor] * coefficients[from]
  struct Update {
    int to, from, factor;
    double weight = 1;
  };
  using Widths = std::array<double, most_model_variables>;
  /// The Taylor models on one box, in variables that run from -1 to 1 across it.
  struct BoxModel {
    Widths half_widths;
    Matrix coefficients;  ///< one column an output
    Vector radii;
  };

  void plan_substitution(int variable, int added, int factor);
  void plan_hermite(int variable);
  void project(const QuarticPath& path);
  /// Returns whether the models are so close that no smaller box is needed.
  bool model_on_box(std::size_t level);
  void bound_remainders(std::size_t innermost);
  /// Bounds what lies beyond the outer box, for a polynomial of at most this size on it.
  double far_square(double size) const;
  /// In one variable, replaces the last box's model by a fitted polynomial, if that errs less.
  /// Returns whether it did.
  bool fit_on_cells();
  void find_factors(const Widths& half_widths, double length);
  void add_moments(ExpandedField& field, const BoxModel& model);

  Index dimension_;
  int axes_;  ///< the time, if the group depends on it, is the variable after these
  const Monomials& monomials_;
  ModelProgram program_;
  std::vector<Entry> basis_, outputs_;
  std::vector<Update> updates_;  ///< from monomials to Hermite products
  std::vector<int> nonlinear_;   ///< the products of order 2 or more, without the time

  // Of the last path. Each variable's mean stays within its travel of its centre.
  Quartics projected_;
  Widths centres_{}, travels_{}, deviations_{};
  std::vector<BoxModel> boxes_;
  std::vector<TaylorModel> inputs_;
  std::vector<Interval> outer_box_;
  Growth growth_;
  double residual_guess_ = 0;
  Vector remainders_;
  Matrix products_;
  AtNodes moments_, factors_, norms_, coefficients_;
};

}  // namespace gaussgap
