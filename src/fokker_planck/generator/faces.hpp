#pragma once

#include "fokker_planck/generator/rates.hpp"

// Sums over the faces between cells. Every function is collective.
namespace gaussgap::fokker_planck {

/// The probability current density along each axis at the cell centres: the mean of the currents
/// through a cell's two faces. The masses are on the generator's grid.
std::vector<Field> currents(const Generator& generator, const Field& mass, double time);

/// For each axis, the spacing over the density's shortest typical length: the root of
/// 4 sum (sqrt p' - sqrt p)^2 over the faces. A Gaussian that is resolved has dx / sigma, and
/// a single cell has 2.83.
Vector coarseness(const Field& mass);

/// The mass in the cells that are next to an empty one.
double mass_beside_gaps(const Field& mass);

}  // namespace gaussgap::fokker_planck
