#pragma once

#include <optional>

#include "grid/field.hpp"

namespace gaussgap::fokker_planck {

/// How far masses p are from a law q.
struct Divergence {
  double kl = 0;      ///< sum of p log(p / q), with q normalised on the grid
  double fisher = 0;  ///< sum of p |grad log(p / q)|^2, by central differences; no factor of beta
};

struct Divergences {
  std::optional<Divergence> to_target;
  std::optional<Divergence> to_gaussian;
  /// As the function of that name gives it, if both references are there.
  std::optional<double> gaussian_kl;
};

/// The divergences from each reference that is given, in one pass. `log_target` holds normalised
/// logarithms of masses, divided as `mass` is. Collective.
Divergences divergences(const Field& mass, const Field* log_target, const Gaussian* gaussian);

/// KL from a Gaussian, normalised on the grid, to the target. Collective.
double gaussian_kl(const Gaussian& gaussian, const Field& log_target);

}  // namespace gaussgap::fokker_planck
