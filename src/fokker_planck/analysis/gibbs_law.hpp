#pragma once

#include <optional>
#include <vector>

#include "fokker_planck/analysis/gibbs.hpp"
#include "grid/panel_mesh.hpp"
#include "target/wells.hpp"

namespace gaussgap::fokker_planck {

/// The law exp(-beta V) integrated on a mesh of its own, whatever grid the flow has. The panels
/// start at the wells, reach as far as the second moment does, and are halved until the rule has
/// converged and intervals show that nothing hides between its nodes. Local to a rank.
struct GibbsLaw {
  /// Which of the integrals over R^d exist.
  enum class Tails { finite_variance, infinite_variance, infinite_mass };

  /// On the whole line along the open axes of `walls`, whose box is only a first guess there.
  /// With a `basis`, every axis must be open, and the mesh is one of u where x = basis u.
  /// `tolerance` is the `error` to aim for; 0 asks for what is cheap in this dimension.
  GibbsLaw(const Potential& potential, double beta, const std::vector<Well>& wells,
           const Grid& walls, const std::optional<Matrix>& basis = std::nullopt,
           double tolerance = 0);

  PanelMesh mesh;
  Matrix axes;  ///< the basis, or the identity
  Tails tails = Tails::finite_variance;
  double log_integral = 0;
  /// Of x, where the variance is finite.
  Moments moments;
  /// Of the integral and of the second moment, as shares of each.
  double mass_error = 0;
  double error = 0;

  // These are as rough as the gaps between the nodes.

  /// The share outside a box of the mass, and of the mean of 1 + |x - mean|^2 / variance.
  double mass_outside(const Extent& box) const;
  double spread_outside(const Extent& box) const;
  /// A box beyond each wall of which that second share is under `tail`.
  Extent extent(double tail) const;

 private:
  /// The density times 1 + |x - mean|^2 / variance, whose integral is 1.
  PanelMesh spread_;
};

/// The law on the coordinate axes or, if a thin ridge that runs across them keeps that mesh from
/// converging, on those of the narrowest well.
GibbsLaw best_gibbs_law(const Potential& potential, double beta, const std::vector<Well>& wells,
                        const Grid& walls);

}  // namespace gaussgap::fokker_planck
