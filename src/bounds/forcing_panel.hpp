#pragma once

#include <vector>

#include "bounds/forcing.hpp"
#include "variational/lambert_flow.hpp"

namespace gaussgap {

/// Of a panel's polynomials. It samples one more time than this.
inline constexpr int panel_degree = 10;

/// An estimate of the Forcing over part of one step of a flow, as polynomials in the time since
/// `begin`.
struct ForcingPanel {
  double begin = 0;
  double length = 0;
  Matrix coefficients;  ///< Chebyshev's, one column a quantity
  Vector margins;       ///< the estimated errors of those polynomials
  double misfit = 0;    ///< the largest sampled, of integration and quadrature together
  double residual_error = 0;
  double beta = 1;
  double anisotropic_curvature = 0;  ///< the largest sampled
  bool statistical = false;
  /// The largest error, relative to the field's spread, of a quadrature that missed its tolerance.
  double shortfall = 0;

  /// With all margins added.
  Forcing forcing(double elapsed) const;
  /// The best estimate of b.
  double residual(double elapsed) const;
};

/// The error, relative to the field's spread, of expectations that missed their tolerance, or 0.
double shortfall_of(const Expectations& field, const Gaussian& law);

/// The one that holds a time of the flow, or the nearest.
const ForcingPanel& covering_panel(const std::vector<ForcingPanel>& panels, double time);

/// Collective. Covers the flow's last step with as many panels as resolve the forcing. The flow
/// must not be exact.
std::vector<ForcingPanel> sample_last_step(const LambertFlow& flow, const Hypotheses& hypotheses);

/// Collective. Straight lines through three samples, with no margins: enough to guide an enclosure.
std::vector<ForcingPanel> sketch_last_step(const LambertFlow& flow, const Hypotheses& hypotheses);

}  // namespace gaussgap
