#pragma once

#include <cmath>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "numerics/algebra/linear_algebra.hpp"

// One row of a regression adds weight (l(t) - y t) to V, where t = offset + x . theta is its linear
// predictor. The bounds here are proved in docs/theory/regression-expectations.md.
namespace gaussgap {

inline constexpr int highest_row_order = 20;
inline constexpr std::size_t most_rows_at_once = 1000;
/// Added to every error of a row, to cover underflow.
inline constexpr double row_underflow = 1e-100;
/// The most, in spreads, that rounding may have moved a row's centre and spread.
inline constexpr double most_blur = 1e-4;

struct RegressionRows {
  Matrix design;
  Vector responses;
  Vector offsets;
  Vector weights;  ///< positive
  /// For messages: each row's place in its file, from 0, and words in place of Family::separation.
  /// Both may be empty.
  std::vector<Index> sources = {};
  std::string_view separation = {};
  /// If the responses are shares, 1 less each, which a subtraction could leave with no right digit.
  /// It may be empty.
  Vector failures = {};

  /// Turns successes into failures, and t into -t, wherever they are the more.
  void reflect_likely_ones();
};

/// l'(centre + spread Z) of some rows, for a standard normal Z, in the orthonormal Hermite
/// polynomials h_k(Z).
struct RowExpansions {
  Vector slope;  ///< E l'
  /// Column k < order is E l'' h_k. The coefficient of h_(k+1) in l' is spread / sqrt(k + 1) times
  /// that.
  Matrix curvature;
  /// The mean square of what those columns leave of l''. Rounding can make it negative. It and the
  /// next need an order of 2 or more.
  Vector curvature_rest;
  /// The same of l', over the spread squared. It is at most curvature_rest / (order + 1), which
  /// takes its place up to Family::cancelling_spread.
  Vector slope_rest;
};

/// Proved bounds on the errors of RowExpansions.
struct RowErrors {
  Vector slope;
  Vector mean_curvature;    ///< of column 0
  Vector higher_curvature;  ///< of the other columns, in the Euclidean norm
  Vector curvature_rest;
  Vector slope_rest;
};

/// Complex centres within `reaches` of `centres`, and variances within `wobble` < 1 times
/// `variances` of those.
struct ComplexRows {
  Vector centres;
  Vector reaches;
  Vector variances;
  double wobble = 0;
};

/// Bounds on the moduli of RowExpansions, continued analytically to ComplexRows. Each row's l' may
/// be shifted by a constant.
struct RowMajorants {
  Vector slope;
  Matrix curvature;
  Vector slope_square;  ///< of E l'^2
  Vector curvature_rest;
};

/// What is known of a loss.
struct Family {
  /// What a combination of the predictors does if the likelihood never falls along it; empty if
  /// none can.
  std::string_view separation = {};
  std::optional<double> most_curvature = {};  ///< of l
  bool rising = false;  ///< l'' never falls; otherwise it is even, with one peak
  bool quadratic = false;
  /// The third and fourth derivatives are no larger than relative_bend l'' + absolute_bend.
  double relative_bend = 0;
  double absolute_bend = 0;
  /// Up to this spread, the variance of l' less its leading terms keeps too few digits.
  double cancelling_spread = HUGE_VAL;
};

/// All that depends on the family. l is convex. Weights enter only where they are named.
class RowLoss {
 public:
  virtual ~RowLoss() = default;

  virtual const Family& family() const = 0;
  /// Rewrites the rows into the form that the other functions take.
  virtual void prepare(RegressionRows& /*rows*/) const {}
  /// A linear predictor near the best for each row alone, and about l'' there.
  virtual std::pair<Vector, Vector> first_fit(const RegressionRows& rows) const = 0;

  /// Returns the sum of weight (l(t) - y t) over at most most_rows_at_once rows, or 0 if it is not
  /// `wanted`, and replaces each t by weight (l'(t) - y). Null `weights` are all 1.
  virtual double loss_and_slopes(std::span<double> predictors, const double* responses,
                                 const double* weights, bool wanted) const = 0;
  /// l'(t) for each t.
  Vector slopes(Vector predictors) const;
  /// Replaces each t by l''(t).
  virtual void curvatures(std::span<double> predictors) const = 0;
  /// The least and the greatest l'' within `radius` spreads of each centre.
  Vector least_curvatures(const Vector& centres, const Vector& spreads, double radius) const;
  Vector greatest_curvatures(const Vector& centres, const Vector& spreads, double radius) const;

  /// At a bounded cost a row, whatever its spread. It may overflow.
  virtual RowExpansions expand(const Vector& centres, const Vector& spreads, int order) const = 0;
  /// Covers every centre and spread within `blur` <= most_blur spreads of those that were expanded,
  /// and one more rounding of the centre.
  virtual RowErrors errors(const RowExpansions& series, const Vector& centres,
                           const Vector& spreads, double blur) const = 0;
  virtual RowMajorants majorants(const ComplexRows& rows, int order) const = 0;
};

// The responses of the first two are shares of successes.
const RowLoss& logistic_loss();
const RowLoss& probit_loss();
const RowLoss& poisson_loss();
/// l(t) = t^2 / 2.
const RowLoss& squared_loss();

/// The order past which rows of at most this spread have nothing left above rounding.
inline int sufficient_row_order(double spread) {
  if (spread <= 0.12) return 7;
  return spread <= 0.3 ? 12 : highest_row_order;
}

}  // namespace gaussgap
