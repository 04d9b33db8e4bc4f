#pragma once

#include <array>

#include "gaussian/gaussian.hpp"

// What weighted draws say of a law. The draws form independent groups, such as chains, whose spread
// gives the Monte Carlo errors: row i is in group i % draw_groups, and the groups are equally long.
namespace gaussgap::sampling {

inline constexpr Index draw_groups = 32;

/// The mean and the standard deviation of each coordinate.
struct Marginals {
  Vector mean;
  Vector sd;
};

Marginals marginals_of(const Moments& law);

/// Estimates, with their standard errors.
struct Summary : Marginals {
  Vector mean_error;
  Vector sd_error;

  /// The largest of the errors, in standard deviations.
  double relative_error() const;
};

/// For each column of some draws, one that is much like it, and whose marginals are known under the
/// law that the draws came from. Their chance departure from those is taken off the estimates.
struct Controls {
  const Matrix& values;
  const Marginals& known;
};

/// The weights sum to 1.
Summary summarise(const Matrix& draws, const Vector& weights, const Controls* controls = nullptr);

/// The standard error of a sum with one term a draw.
double error_of_sum(const Vector& terms);

inline constexpr std::array quantile_levels{0.025, 0.05, 0.25, 0.5, 0.75, 0.95, 0.975};

/// A row a coordinate, and a column a level. NaN for a coordinate with a draw that is.
struct Quantiles {
  Matrix values;
  Matrix errors;
};

Quantiles quantiles_of(const Matrix& draws, const Vector& weights);

/// So many of the rows, each chosen in proportion to its weight.
Matrix resample(const Matrix& draws, const Vector& weights, Index count);

/// The largest over the coordinates of Gelman and Rubin's R-hat, with each chain split in two.
double split_rhat(const Matrix& draws);

}  // namespace gaussgap::sampling
