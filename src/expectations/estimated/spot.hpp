#pragma once

#include "expectations/estimated/narrow_features.hpp"
#include "gaussian/quadrature/gaussian_integral.hpp"

namespace gaussgap {

/// A small ellipsoid, centre + axes y for |y| < 1, that holds a narrow feature of an integrand in
/// three or four dimensions.
struct Spot {
  Vector centre;
  Matrix axes;

  /// The spots that hold all of a feature; nothing if it is too long or wide for that.
  static std::optional<std::vector<Spot>> holding(const Feature& feature);

  /// The integrand, but within the spot its interpolant from outside, along lines through the
  /// centre. The spot and the integrand must outlive it.
  Integrand patched(const Integrand& integrand) const;
  /// What the patch takes from E f(Z).
  Integral excess(const Integrand& integrand, const IntegralOptions& options,
                  const std::vector<Feature>& features) const;
};

}  // namespace gaussgap
