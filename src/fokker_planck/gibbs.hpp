#pragma once

#include <optional>

#include "grid/field.hpp"
#include "target/potential.hpp"

// Where the law exp(-beta V) lies. Every function is collective.
namespace gaussgap::fokker_planck {

/// A box of R^d.
struct Extent {
  Vector lower;
  Vector upper;

  static Extent of(const Grid& grid);
  /// The mean and this many standard deviations along each axis.
  static Extent of(const Gaussian& law, double deviations);
  Vector width() const { return upper - lower; }
  void include(const Extent& other);
  /// An open grid on it.
  Grid divided(const std::vector<Index>& cells) const;
};

/// The box that leaves out no more than `tail` of these marginals at each end.
Extent extent_of_marginals(const Grid& grid, const std::vector<std::vector<double>>& marginals,
                           double tail);

/// Fills a field with the normalised logarithms of exp(-beta V), and returns the logarithm of its
/// integral. Outside `box`, cells at which V is undefined are empty; inside, that is an InputError
/// that calls V `name`.
double gibbs_logarithms(const Potential& potential, double beta, const Grid& box,
                        const std::string& name, Field& logarithms);

/// A point beyond a grid's open walls around which exp(-beta V) has more than 1e-6 of
/// exp(log_integral), if a search finds one. It looks up to a thousand widths away, and descends
/// into the wells that it meets. A convex V has no distant wells, so nothing is searched.
std::optional<Vector> distant_mass(const Potential& potential, double beta, const Grid& grid,
                                   double log_integral, const Communicator& ranks);

/// A box that holds exp(-beta V), found by growing and trimming `guess`; none if the law seems not
/// to be normalisable.
std::optional<Extent> gibbs_extent(const Potential& potential, double beta, Extent guess,
                                   const Communicator& ranks);

}  // namespace gaussgap::fokker_planck
