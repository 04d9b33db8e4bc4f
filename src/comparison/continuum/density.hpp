#pragma once

#include <optional>
#include <span>
#include <vector>

#include "gaussian/gaussian.hpp"
#include "grid/grid.hpp"
#include "grid/rows.hpp"

/// W2 on R^d between a Gaussian and a smooth density that is known at the centres of a grid.
namespace gaussgap::continuum {

/// A smooth density, by its values at the cell centres, raised to 1e-26 of the largest.
class Density {
 public:
  /// The masses need not be normalised; slightly negative ones count as zero.
  static Density from_masses(Grid grid, std::span<const double> masses);
  /// The logarithms may be off by any constant.
  Density(Grid grid, std::vector<double> logs);

  const Grid& grid() const { return grid_; }
  /// They sum to 1.
  const std::vector<double>& masses() const { return masses_; }
  /// The logarithms of the masses.
  const std::vector<double>& logs() const { return logs_; }
  double peak_log() const { return peak_log_; }

  const Moments& moments() const;
  /// E[grad log p grad log p'], whose inverse is the squared size of the density's features.
  Matrix fisher_information() const;
  /// How far in W2 the samples may misplace the density, for want of cells or of room in the box.
  double sampling_error() const;

  /// The law of the axes [begin, end).
  Density marginal(Range axes) const;

 private:
  Grid grid_;
  std::vector<double> logs_;
  std::vector<double> masses_;
  double peak_log_ = 0;
  mutable std::optional<Moments> moments_;
};

/// Calls visit(cell, indices) for each cell of a grid, in row-major order.
template <class Visit>
void for_each_cell(const Grid& grid, Visit visit) {
  Index cell = 0;
  gaussgap::for_each_cell(Box::of(grid), [&](const Cell& at) { visit(cell++, at); });
}

/// The distance in a row-major array between neighbours along each axis.
std::vector<Index> strides_of(const Grid& grid);
/// The cell centres along each axis.
std::vector<std::vector<double>> centres_of(const Grid& grid);

}  // namespace gaussgap::continuum
