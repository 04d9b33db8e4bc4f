#pragma once

#include "bracket/path_fit.hpp"

namespace gaussgap::bracket {

/// Tries forms of the map, and tightens the fit of the best until its estimated bracket is within
/// the problem's tolerance or stops narrowing. Collective; the ranks share the trials.
MapPath choose_path(const Subproblem& problem, const ErrorBounds& bounds,
                    const Communicator& ranks);

}  // namespace gaussgap::bracket
