#pragma once

#include <optional>

#include "fokker_planck/extent.hpp"
#include "grid/field.hpp"
#include "target/wells.hpp"

// Where the law exp(-beta V) lies. Functions that are given ranks or a field are collective.
namespace gaussgap::fokker_planck {

/// Fills a field with the normalised logarithms of exp(-beta V), and returns the logarithm of its
/// integral. Outside `box`, cells at which V is undefined are empty; inside, that is an InputError
/// that calls V `name`.
double gibbs_logarithms(const Potential& potential, double beta, const Grid& box,
                        const std::string& name, Field& logarithms);

/// The wells, which come heaviest first, without the lightest that together have under 1e-6 of the
/// mass.
std::vector<Well> heavy_wells(std::vector<Well> wells);

/// A well beyond a grid's open walls, if those there have more than 1e-6 of exp(log_integral).
std::optional<Vector> distant_mass(const std::vector<Well>& wells, const Grid& grid,
                                   double log_integral);
/// The same for the wells of a potential.
std::optional<Vector> distant_mass(const Potential& potential, double beta, const Grid& grid,
                                   double log_integral, const Communicator& ranks);

/// A box that holds exp(-beta V), found by growing and trimming `guess` and a box around each heavy
/// well; none if the law seems not to be normalisable. The wells are searched for unless given.
std::optional<Extent> gibbs_extent(const Potential& potential, double beta, const Extent& guess,
                                   const Communicator& ranks,
                                   std::optional<std::vector<Well>> wells = std::nullopt);

}  // namespace gaussgap::fokker_planck
