#include "fokker_planck/analysis/curvature.hpp"

#include <cmath>

#include "grid/field.hpp"

namespace gaussgap::fokker_planck {
namespace {

using SmallMatrix = Eigen::Matrix<double, max_grid_dimension, max_grid_dimension>;

/// Whether every eigenvalue is above `level`, which costs far less than finding them.
bool all_above(SmallMatrix matrix, Index size, double level) {
  for (Index k = 0; k < size; ++k) {
    const double pivot = matrix(k, k) - level;
    if (!(pivot > 0)) return false;
    for (Index j = k + 1; j < size; ++j) {
      for (Index i = j; i < size; ++i) matrix(i, j) -= matrix(i, k) * matrix(j, k) / pivot;
    }
  }
  return true;
}

}  // namespace

double least_curvature(const Dynamics& dynamics, const Grid& grid, const Communicator& ranks) {
  constexpr Index batch = 1024;
  const Index size = grid.dimension();
  const Range cells = ranks.share(grid.size());
  double least = HUGE_VAL;
  double level = HUGE_VAL;
  ranks.agree([&] {
    SmallMatrix curvature = SmallMatrix::Zero();
    for (Index first = cells.begin; first < cells.end; first += batch) {
      const Matrix points = cell_centres(grid, {first, std::min(first + batch, cells.end)});
      Matrix jacobians(points.rows(), size * size);
      dynamics.jacobian(points, 0, jacobians);
      for (Index row = 0; row < points.rows(); ++row) {
        for (Index j = 0; j < size; ++j) {
          for (Index i = 0; i < size; ++i) {
            curvature(i, j) = -(jacobians(row, i * size + j) + jacobians(row, j * size + i)) / 2;
          }
        }
        if (all_above(curvature, size, level) || !curvature.allFinite()) continue;
        least = std::min(least, symmetric_eigenvalues(curvature.topLeftCorner(size, size))[0]);
        level = least - 1e-14 * curvature.norm() - 1e-300;
      }
    }
  });
  return ranks.min(least);
}

}  // namespace gaussgap::fokker_planck
