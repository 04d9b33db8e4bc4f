#pragma once

#include <functional>
#include <span>
#include <vector>

#include "base/state.hpp"
#include "gaussian/gaussian.hpp"
#include "grid/grid.hpp"

namespace gaussgap {

/// One number a cell, divided among ranks in slabs: each rank holds consecutive planes of the
/// first axis, which are consecutive in the row-major array. A rank may hold none.
/// With Communicator::self() it is an ordinary whole array.
class Field {
 public:
  /// Zeros, with the planes divided by Communicator::share.
  Field(const Grid& grid, const Communicator& ranks);
  /// Zeros, with the planes [cuts[r], cuts[r + 1]) on rank r.
  Field(Grid grid, Communicator ranks, std::vector<Index> cuts);

  const Grid& grid() const { return grid_; }
  const Communicator& ranks() const { return ranks_; }
  const std::vector<Index>& cuts() const { return cuts_; }
  Range planes() const { return {cuts_[ranks_.rank()], cuts_[ranks_.rank() + 1]}; }
  Index plane_size() const { return plane_size_; }
  /// This rank's cells, as indices of the whole row-major array.
  Range cells() const { return {planes().begin * plane_size_, planes().end * plane_size_}; }
  Block block() const;
  /// The rank that holds a plane.
  int owner(Index plane) const;

  std::span<double> values() { return values_; }
  std::span<const double> values() const { return values_; }
  Eigen::Map<Vector> vector() { return {values_.data(), std::ssize(values_)}; }
  Eigen::Map<const Vector> vector() const { return {values_.data(), std::ssize(values_)}; }
  /// Zeros, divided as this field is.
  Field blank() const { return {grid_, ranks_, cuts_}; }

  // All that follows is collective.

  /// The whole array on `root`, and nothing on the other ranks.
  std::vector<double> gather(int root) const;
  /// Takes the whole array from `root`.
  void scatter(std::span<const double> whole, int root);
  /// Copies of the planes just below and just above this rank's, in that order. The first axis
  /// wraps if it is periodic; past a wall, and on a rank with no planes, they are zeros.
  std::vector<double> adjacent_planes() const;
  double total() const;
  /// Scales the values to sum to 1.
  void normalise();
  void persist(State& state) { state.keep("values", values(), block()); }

 private:
  Grid grid_;
  Communicator ranks_;
  std::vector<Index> cuts_;
  Index plane_size_;
  std::vector<double> values_;
};

/// A sum whose rounding error does not grow with the number of terms.
double accurate_sum(std::span<const double> values);

/// The centres of the cells with these row-major indices, one a row.
Matrix cell_centres(const Grid& grid, Range cells);

/// A function of position, evaluated at a batch of points.
using PointFunction = std::function<void(const PointsIn& points, VectorOut values)>;

/// Fills a field with a function's values at the cell centres. Local to a rank.
void evaluate(const PointFunction& function, Field& field);

// All that follows is collective.

/// Shifts logarithms so that their exponentials sum to 1, and returns the logarithm of the former
/// sum. Minus infinity stands for an empty cell. Throws InputError, naming the point, at a NaN or
/// plus infinity, and if every cell is empty.
double normalise_logarithms(Field& logarithms);

/// The logarithms of the masses of an unnormalised density: its values at the cell centres,
/// normalised in log space, so that it may lie far off the grid or be much narrower than a cell.
Field sample_logarithms(const PointFunction& log_density, const Grid& grid,
                        const Communicator& ranks);
/// The masses themselves, which sum to 1.
Field sample(const PointFunction& log_density, const Grid& grid, const Communicator& ranks);
Field sample(const Gaussian& law, const Grid& grid, const Communicator& ranks);

/// The moments of masses placed at the cell centres.
Moments moments(const Field& mass);
/// For each axis, the mass in each of its layers of cells.
std::vector<std::vector<double>> marginals(const Field& mass);
/// The sum of the absolute differences of two fields that are divided alike.
double l1_distance(const Field& first, const Field& second);

}  // namespace gaussgap
