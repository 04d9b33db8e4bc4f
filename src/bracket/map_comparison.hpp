#pragma once

#include "bracket/path_error.hpp"

namespace gaussgap::bracket {

/// Compares the path's map at a time of one step with a Gaussian, by enclosed integrals. The map's
/// Jacobian must have been invertible until then. Collective.
MapComparison compare_map(const MapPath& path, Index step, double time, const Gaussian& law,
                          const Communicator& ranks);

}  // namespace gaussgap::bracket
