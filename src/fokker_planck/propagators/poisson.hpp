#pragma once

#include <array>
#include <vector>

namespace gaussgap::fokker_planck {

/// The Poisson probabilities of 0, 1, ... events, cut where the tail is below `tail` and scaled
/// to sum to 1. Those too small to matter at the head are zero.
std::vector<double> poisson_weights(double mean, double tail);

/// The weights of (P - I)^6, whose effect on the masses is their roughness.
inline constexpr std::array<double, 7> sixth_difference{1, -6, 15, -20, 15, -6, 1};

/// Smooth masses p make P^k p nearly a polynomial in k, so the last terms of a Poisson sum can be
/// extrapolated from six earlier ones. This moves their weights there, as far as all stay positive
/// and the sum changes by at most `allowed` in L1. `roughness` is the L1 norm of (P - I)^6 p, which
/// no step can raise.
void fold_tail(std::vector<double>& weights, double mean, double roughness, double allowed);

}  // namespace gaussgap::fokker_planck
