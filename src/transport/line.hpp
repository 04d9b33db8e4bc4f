#pragma once

#include "transport/lattice.hpp"

namespace gaussgap::transport {

/// Whether at most one axis has several cells.
bool is_line(const Lattice& lattice);

/// The optimal plan on a line, which keeps the mass in order; on a circle, after the best turn.
Plan monotone_plan(const Problem& problem);

}  // namespace gaussgap::transport
