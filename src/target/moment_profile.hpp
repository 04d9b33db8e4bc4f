#pragma once

#include <functional>
#include <optional>

#include "target/dynamics.hpp"

namespace gaussgap {

/// A convex chi with <g(x), x - center> >= chi(|x - center|^2) at all times.
struct MomentProfile {
  std::function<double(double)> chi;
  Vector center;

  /// The target's own, or else one that follows from its alpha or profile, about a rest point that
  /// is sought from `guess`. The dynamics must outlive it.
  static std::optional<MomentProfile> of(const Dynamics& dynamics, const Vector& guess);
};

/// Whether a moment profile falls as fast as -z far out, and so lets the law spread exponentially.
bool repels(const std::function<double(double)>& chi);

/// The greater of the profile and alpha z, of those that are known.
double best_profile(const std::optional<double>& alpha,
                    const std::function<double(double)>& profile, double square);

}  // namespace gaussgap
