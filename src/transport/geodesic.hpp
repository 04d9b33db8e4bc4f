#pragma once

#include <span>
#include <vector>

#include "transport/exact.hpp"

namespace gaussgap::transport {

/// The masses when every shipment has gone the fraction `time`, from 0 to 1, of its way. Mass
/// between cell centres is shared among them linearly, which keeps its total and its mean.
std::vector<double> displacement_interpolation(const Grid& grid, std::span<const Shipment> plan,
                                               double time);

}  // namespace gaussgap::transport
