#pragma once

#include <functional>
#include <span>
#include <vector>

#include "base/state.hpp"
#include "gaussian/gaussian.hpp"
#include "grid/partition.hpp"

namespace gaussgap {

/// One number a cell, divided among ranks along every axis: each rank holds a box of cells,
/// row-major, and may hold none. With Communicator::self() it is an ordinary whole array.
class Field {
 public:
  /// Zeros, divided evenly.
  Field(const Grid& grid, const Communicator& ranks);
  Field(Grid grid, Communicator ranks, Partition partition);

  const Grid& grid() const { return grid_; }
  const Communicator& ranks() const { return ranks_; }
  const Partition& partition() const { return partition_; }
  /// This rank's cells.
  const Box& box() const { return partition_[ranks_.rank()]; }
  Block block() const;

  std::span<double> values() { return values_; }
  std::span<const double> values() const { return values_; }
  Eigen::Map<Vector> vector() { return {values_.data(), std::ssize(values_)}; }
  Eigen::Map<const Vector> vector() const { return {values_.data(), std::ssize(values_)}; }
  /// Zeros, divided as this field is.
  Field blank() const { return {grid_, ranks_, partition_}; }
  /// Takes this rank's cells from the whole row-major array.
  void copy_from(std::span<const double> whole);

  // All that follows is collective.

  /// The values on any box, which each rank chooses for itself, row-major. Past the end of a
  /// periodic axis they are those of the other end, and past a wall they are zeros.
  std::vector<double> values_on(const Box& wanted) const;
  /// The whole array on `root`, and nothing on the other ranks.
  std::vector<double> gather(int root) const;
  /// The same values, divided in another way.
  Field divided(const Partition& other) const;
  double total() const;
  /// Scales the values to sum to 1.
  void normalise();
  void persist(State& state) { state.keep("values", values(), block()); }

 private:
  Grid grid_;
  Communicator ranks_;
  Partition partition_;
  std::vector<double> values_;
};

/// A sum whose rounding error does not grow with the number of terms.
double accurate_sum(std::span<const double> values);

/// The centres of the cells with these row-major indices, one a row.
Matrix cell_centres(const Grid& grid, Range cells);
/// The same among the cells of a box.
Matrix cell_centres(const Grid& grid, const Box& box, Range cells);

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
