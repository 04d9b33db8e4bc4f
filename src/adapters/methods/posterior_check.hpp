#pragma once

#include "adapters/methods/posterior_fit.hpp"
#include "adapters/methods/posterior_margins.hpp"
#include "target/library_potential.hpp"

// The datasets of [posterior] that come from sampling, and their tables in the summary.
namespace gaussgap {

/// /posterior/check, but for what it says of a fit.
void write_check(const Group& posterior, const sampling::Check& check, const Names& labels,
                 const Contrasts& contrasts);

/// What it says of this fit, in the group `check` beside the fit.
void write_checked_errors(const AssessedFit& fit, const sampling::Check& check);

/// Collective. /posterior/constrained, if the model offers that scale. `check` may be null.
void write_constrained(const Group& posterior, const LibraryPotential& model,
                       const AssessedFit& fit, const sampling::Check* check,
                       const Communicator& ranks);

/// At least the size of all that.
double sampled_output_bytes(Index dimension);

}  // namespace gaussgap
