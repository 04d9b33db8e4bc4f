#pragma once

#include "input/table.hpp"
#include "target/regression/prior.hpp"

namespace gaussgap {

Keys prior_keys();

/// `terms` has the predictor of each coefficient. Names beyond those are no coefficients: each has
/// a flat prior unless a table names it.
Prior read_prior(const Table& target, const Names& names, const Names& terms);

}  // namespace gaussgap
