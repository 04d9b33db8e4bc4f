#pragma once

#include <optional>
#include <vector>

#include "formula/proof/refute.hpp"

namespace gaussgap::proof {

/// Where the field sign times `field` may break a claim, by branch and bound in x and in time: a
/// box is dropped if intervals show that the claim holds in it, and the most doubtful is halved. So
/// a fault stands out however narrow it is. Each place has the half width of its box along one
/// axis.
std::vector<Landmark> doubtful_places(const Formula& field, double sign,
                                      std::optional<double> horizon, const Claim& claim);

}  // namespace gaussgap::proof
