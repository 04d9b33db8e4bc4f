#pragma once

#include <algorithm>
#include <cmath>

#include "adapters/methods/fokker_planck_case.hpp"
#include "fokker_planck/analysis/attractors.hpp"
#include "fokker_planck/analysis/gibbs_law.hpp"
#include "fokker_planck/analysis/stationary_grids.hpp"

namespace gaussgap {

/// The law that the flow tends to, and what the flow's grid can say of it.
class GridTarget {
 public:
  /// Both must outlive this.
  GridTarget(const FokkerPlanckCase& keys, const Problem& problem)
      : keys_(keys), problem_(problem) {}

  /// The flow's grid, widened and refined for the target where the case leaves that open, if it is
  /// asked for or costs little. Finds the spectrum too. A resumed run leaves this out. Collective.
  Grid fitted(const Grid& grid, const std::optional<fokker_planck::Extent>& natural_walls);
  /// Puts the target on the grid of a solver at time 0, and writes the steady state and the
  /// spectrum if the case asks for them. Collective.
  void study(const fokker_planck::Solver& solver, const Group& output);

  // These are valid after study(), and local.

  /// The logarithms of the target's density at the cell centres, normalised on the grid; or null.
  const Field* logarithms() const { return logarithms_ ? &*logarithms_ : nullptr; }
  const std::string& why_missing() const { return why_missing_; }
  /// KL from the target, given that from those: it takes the true normalising constant.
  double whole_kl(double kl) const { return std::max(kl + kl_offset_, 0.0); }
  /// Why they cannot stand for the target in a transport problem; empty if they can.
  std::string why_no_masses() const {
    return !logarithms_ ? why_missing_ : std::isinf(outside_) ? "" : why_no_masses_;
  }
  /// The root of the second moment that those masses lack, which may be infinite.
  double outside() const { return outside_; }

  // These are collective, and computed on first use.

  /// Those within the walls that are part of the problem.
  const std::vector<Well>& wells() const;
  /// For a potential, after study().
  const fokker_planck::GibbsLaw& law() const;

 private:
  bool required() const { return keys_.steady_state || keys_.eigenvalues > 0; }
  bool grid_given() const { return keys_.box_given && keys_.cells_given; }
  const fokker_planck::Attractors& attractors(const Grid& grid) const;
  /// A well or a cycle beyond the grid's open walls.
  std::optional<Vector> place_outside(const Grid& grid) const;
  fokker_planck::StationaryRequest request(const Grid& grid) const;

  /// A box that holds the target, with the largest cells that resolve it.
  std::optional<Grid> grid_for_gibbs(const Grid& grid);
  std::optional<Grid> grid_for_drift(const Grid& grid);
  void find_spectrum(const Grid& holding);
  /// The flow's grid merged with one that the target needs, if that takes at most `growth` times
  /// the usual cells.
  std::optional<Grid> merged(Grid grid, const Grid& needed, double growth) const;

  /// Sets all that study() does, and returns the steady state on the padded grid if there is one.
  std::optional<Field> find(const fokker_planck::Solver& solver);
  /// The same for a resumed run, whose series go on as they began.
  void recall(const fokker_planck::Solver& solver);
  void weigh_gibbs(const fokker_planck::Solver& solver, const std::string& why_not_held);
  std::string why_not_steady(const fokker_planck::Solver& solver, const Field& log_steady);
  void write_spectrum(const fokker_planck::Solver& solver, const Field* log_steady,
                      const Group& output);

  const FokkerPlanckCase& keys_;
  const Problem& problem_;
  mutable std::optional<std::vector<Well>> wells_;
  mutable std::optional<fokker_planck::Attractors> attractors_;
  mutable std::optional<fokker_planck::GibbsLaw> law_;
  std::optional<fokker_planck::Extent> natural_walls_;
  fokker_planck::SteadyGrid steady_grid_;
  std::optional<fokker_planck::SpectrumLimit> spectrum_;
  bool shows_modes_ = true;  ///< whether the flow's grid is fit for their shapes

  std::optional<Field> logarithms_;
  std::string why_missing_;
  std::string why_no_masses_;
  double kl_offset_ = 0;
  double outside_ = 0;
};

}  // namespace gaussgap
