#pragma once

#include "comparison/continuum/whitened.hpp"

namespace gaussgap::continuum {

/// What the dependence between a whitened density's coordinates adds to the squared distance,
/// beyond the cost of its marginals. It lies between 0 and sum_k weight_k ceilings_k, the excess
/// of the Knothe-Rosenblatt coupling. Sinkhorn divergences at falling blurs are extrapolated until
/// the error is within `tolerance`, or the next would exceed `work` (cells times iterations).
Estimate estimate_dependence(const Whitened& whitened, const Vector& ceilings, double tolerance,
                             double work);

}  // namespace gaussgap::continuum
