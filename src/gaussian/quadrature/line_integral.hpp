#pragma once

#include <vector>

#include "gaussian/quadrature/gaussian_integral.hpp"

namespace gaussgap {

/// An integral in one variable by adaptive Clenshaw-Curtis panels, of values that may carry errors
/// of their own. It keeps its storage from one run to the next.
class LineIntegral {
 public:
  /// Fills one row a place: the components, followed by their errors if they have any.
  using Values = std::function<void(std::span<const double> places, MatrixOut values)>;

  struct Shape {
    Index components;
    bool has_errors;
    /// Whether the weight is the standard normal density on the whole line, and not 1 between the
    /// first and last edges.
    bool normal;
    bool may_jump;
    /// Whether to go on into the tails while all values so far are zero.
    bool searches = false;
  };

  LineIntegral(const Shape& shape, Values values);

  /// Integrates from the panels between `edges`. The absolute tolerances are scaled by `slack`.
  void run(const std::vector<double>& edges, const IntegralOptions& options, double slack,
           std::size_t most_panels);

  double value(Index c) const { return total_[c]; }
  double error(Index c) const {
    return total_[columns_ + c] + (columns_ > components_ ? total_[components_ + c] : 0);
  }
  bool within_tolerance() const;

 private:
  struct Interval {
    double left;
    double right;
  };
  struct Panel {
    Interval span;
    Interval jump;  ///< the neighbouring nodes between which much of the variation lies, if any
  };

  const double* integrals(std::size_t panel) const { return &sums_[panel * 2 * columns_]; }
  const double* errors(std::size_t panel) const { return integrals(panel) + columns_; }

  void evaluate_pending();
  void note_end(Index row, Vector& end) const;
  Interval find_jump(Index row, const double* errors) const;
  void add_up(const IntegralOptions& options, double slack);
  void extend_tails();
  void split_worst();
  void split(const Panel& panel);

  Index components_;
  Index columns_;
  bool normal_;
  bool may_jump_;
  bool searches_;
  Values values_;
  std::vector<Panel> panels_;
  std::vector<double> sums_;  ///< for each panel, the columns' integrals and then their errors
  std::vector<Interval> pending_;
  std::vector<double> scores_;
  Interval covered_{};
  Vector left_end_, right_end_;  ///< |f| times the density at the ends of the range covered
  Vector total_, allowed_, weights_;
  std::vector<double> places_, density_;
  Matrix batch_;
};

}  // namespace gaussgap
