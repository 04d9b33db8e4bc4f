#pragma once

#include <span>
#include <string_view>

#include "numerics/algebra/linear_algebra.hpp"

// One row of a regression adds l(t) - y t to V, where t = x . theta is its linear predictor. The
// bounds here are proved in docs/regression.md.
namespace gaussgap {

inline constexpr int highest_row_order = 20;
inline constexpr std::size_t most_rows_at_once = 1000;
/// Added to every error of a row, to cover underflow.
inline constexpr double row_underflow = 1e-100;
/// The most, in spreads, that rounding may have moved a row's centre and spread.
inline constexpr double most_blur = 1e-4;
/// Up to this spread, the variance of l' less its leading terms keeps too few digits.
inline constexpr double cancelling_spread = 0.3;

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
  /// takes its place up to cancelling_spread.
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

/// What is said of a family's data.
struct Family {
  double most_response;        ///< responses are the whole numbers from 0 to this
  std::string_view responses;  ///< the same in words
  /// What a combination of the predictors does if the likelihood never falls along it.
  std::string_view separation;
  std::optional<double> most_curvature;  ///< of l
};

/// All that depends on the family. l is convex.
class RowLoss {
 public:
  virtual ~RowLoss() = default;

  virtual const Family& family() const = 0;
  /// May rewrite the rows into a form that keeps more digits.
  virtual void prepare(Matrix& /*design*/, Vector& /*responses*/) const {}
  /// A linear predictor near the best for each response alone, and about l'' there.
  virtual std::pair<Vector, Vector> first_fit(const Vector& responses) const = 0;

  /// Returns the sum of l(t) - y t over at most most_rows_at_once rows, or 0 if it is not `wanted`,
  /// and replaces each t by l'(t) - y.
  virtual double loss_and_slopes(std::span<double> predictors, const double* responses,
                                 bool wanted) const = 0;
  /// Replaces each t by l''(t).
  virtual void curvatures(std::span<double> predictors) const = 0;
  /// The least l'' within `radius` spreads of each centre.
  virtual Vector least_curvatures(const Vector& centres, const Vector& spreads,
                                  double radius) const = 0;

  /// At a bounded cost a row, whatever its spread. It may overflow.
  virtual RowExpansions expand(const Vector& centres, const Vector& spreads, int order) const = 0;
  /// Covers every centre and spread within `blur` <= most_blur spreads of those that were expanded.
  virtual RowErrors errors(const RowExpansions& series, const Vector& centres,
                           const Vector& spreads, double blur) const = 0;
  virtual RowMajorants majorants(const ComplexRows& rows, int order) const = 0;
};

const RowLoss& logistic_loss();
const RowLoss& poisson_loss();

/// The order past which rows of at most this spread have nothing left above rounding.
inline int sufficient_row_order(double spread) {
  if (spread <= 0.12) return 7;
  return spread <= 0.3 ? 12 : highest_row_order;
}

}  // namespace gaussgap
