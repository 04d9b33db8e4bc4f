#pragma once

#include "bounds/posterior/margins.hpp"
#include "bounds/posterior/row_bracket.hpp"

namespace gaussgap {

/// Collective. The errors of u . z for each unit column u, in the Gaussian's standard deviations.
/// `distance` is the best bound on the whitened W2, and `curvature` is greatest_curvature().
Margins bound_margins_by_rows(const ExpandedRows& rows, const HessianParts& parts,
                              const RowWiseBound& bound, double distance, double curvature,
                              const Matrix& units);

}  // namespace gaussgap
