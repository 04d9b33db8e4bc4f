#pragma once

#include <vector>

#include "comparison/continuum/density.hpp"

/// Sixth-order interpolation of a density's logarithm, which is exact for Gaussians and does not
/// overshoot at cliffs. Every axis needs at least 3 cells.
namespace gaussgap::continuum {

/// The logarithm of the density (not of the masses) at the centres of a grid on the same box.
std::vector<double> log_density_on(const Density& density, const Grid& grid);

/// The law of u on `grid`, where origin + basis u has the given density.
Density pull_back(const Density& density, const Vector& origin, const Matrix& basis,
                  const Grid& grid);

}  // namespace gaussgap::continuum
