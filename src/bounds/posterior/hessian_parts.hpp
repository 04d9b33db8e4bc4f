#pragma once

#include <optional>

#include "bounds/posterior/expanded_rows.hpp"
#include "numerics/algebra/symmetric_tensor.hpp"

namespace gaussgap {

/// A way to measure x by sqrt(x' inv(G) x), which is at most |inverse_root' x| and `stretch` |x|.
struct Metric {
  Matrix inverse_root;
  double stretch = 0;
};

/// The parts h_j of hess U - I of each Hermite order j. Those up to order() are summed over the
/// rows exactly, and the rest is bounded.
class HessianParts {
 public:
  /// By pairs of rows up to the order 6, by a tensor up to 1, or not at all.
  enum class Route { pairs, tensor, none };
  /// Beyond this dimension a tensor's entries, all written out, take too much memory.
  static constexpr Index widest_dense_tensor = 200;
  /// The best that is not too dear. Pairs need all rows on every rank.
  static Route route_for(Index rows, Index dimension);

  /// Collective over `ranks`, which divide the pairs. The rows must outlive it.
  HessianParts(const ExpandedRows& rows, Route route, const Communicator& ranks);

  int order() const { return static_cast<int>(squares_.size()) - 1; }
  /// At least, at most and about the sum of factor(j) E|h_j|^2. The factors must not rise with j
  /// beyond order().
  double sum_above(const std::function<double(int)>& factor) const;
  double sum_below(const std::function<double(int)>& factor) const;
  double sum_about(const std::function<double(int)>& factor) const;

  /// The expected third derivatives, if the route found them.
  const std::optional<SymmetricTensor>& third() const { return third_; }
  /// About E r r', for the residual r of grad U.
  const Matrix& residual_moments() const { return sums_.residual; }
  /// For each unit column u, at least the root mean square of u . r.
  Vector residual_roots(const Matrix& units) const;
  /// Collective. The same of (hess U - E hess U) u in a metric. Unless `closely`, it may use only
  /// the metric's stretch, which saves a pass over the pairs.
  Vector variation_roots(const Matrix& units, const Metric& metric, bool closely) const;

 private:
  struct Sums {
    Vector squares;    ///< E|h_j|^2 from j = 1 on, and then the bound on the rest
    Matrix residual;   ///< E r r'
    Matrix variation;  ///< E (hess U - E hess U) inv(G) (hess U - E hess U)
    double error = 0;  ///< of any of these, in the operator norm, if G = I
  };
  /// With no `inverse_root`, G = I.
  Sums sum_over_pairs(const Matrix* inverse_root) const;

  const ExpandedRows& rows_;
  const Communicator& ranks_;
  Route route_;
  std::optional<SymmetricTensor> third_;
  Sums sums_;
  Vector squares_;  ///< from j = 0 on
  Vector errors_;   ///< of their roots
  Matrix rest_;     ///< F, the sum of each row's rest times its scale and u u'
  double rest_square_ = 0;
};

/// The factor of E|h_j|^2 in tau^2.
inline double of_tau(int j) { return 1.0 / ((j + 1) * (j + 1)); }

/// u' form u for each column u.
Vector forms_along(const Matrix& form, const Matrix& units);

/// At least the greatest eigenvalue of a sum of ExpandedRows::form() in a metric.
double greatest_in_metric(const ExpandedRows& rows, const Matrix& sum, const Metric& metric);

}  // namespace gaussgap
