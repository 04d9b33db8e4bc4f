#pragma once

#include "bounds/posterior/certificate.hpp"
#include "bounds/posterior/hessian_parts.hpp"

namespace gaussgap {

/// Collective. W2 by linearised transport. The whitened axes are principal, with these variances.
Estimate estimate_by_rows(const ExpandedRows& rows, const HessianParts& parts,
                          const Vector& variances);

}  // namespace gaussgap
