#pragma once

#include <array>
#include <vector>

#include "bounds/posterior/expanded_rows.hpp"

namespace gaussgap {

/// The curvature gamma that each row may count in the upper bound. Rows with nearly the same centre
/// and spread share one search, whose result holds for all of them.
class RowCurvatures {
 public:
  /// The rows must outlive it.
  explicit RowCurvatures(const ExpandedRows& rows);

  /// Gamma, with the weight, for each of this rank's rows. `reach` is the theorem's L.
  Vector of_rows(double lambda, double reach) const;
  /// Collective. The sum of gamma spread^2.
  double trace(double lambda, double reach) const;

  /// One function w, with the numbers that the theorem asks of it.
  struct Minorant {
    double rho_square = 0;
    double mean = 0;   ///< at most E w
    double least = 1;  ///< at least 3 / (4 g)

    /// The best over R.
    double gamma(double spread, double lambda, double reach) const;
  };

 private:
  struct Bin {
    double spread;  ///< the widest
    double scale;   ///< the sum of its rows'
    std::array<Minorant, 3> minorants;

    double gamma(double lambda, double reach) const;
  };

  const ExpandedRows& rows_;
  std::vector<Bin> bins_;
  std::vector<int> bin_of_row_;
};

}  // namespace gaussgap
