#pragma once

#include <string>
#include <vector>

#include "bounds/bounded_flow.hpp"
#include "output/record.hpp"

// What the closing summary says of the bounds along a Gaussian flow.
namespace gaussgap {

/// "proved" or "declared".
std::string origin_of_constants(bool declared);

/// "enclosed" or "estimated".
std::string origin_of_integrals(bool enclosed);

/// Gives a dataset both of these as its attributes `constants` and `integrals`.
void write_grounds(const Group& output, const std::string& dataset, bool declared, bool enclosed);

/// What a bound rests on, as a phrase. It says "proved" only if nothing is declared or estimated.
std::string grounds_of_bound(bool declared, bool enclosed);

/// Why no bound is finite, and what would give one.
std::string why_unbounded(const Dynamics& dynamics, const Hypotheses& hypotheses,
                          const ExactStart& start, bool sampled);

/// Why a target with no profile has only a coarse bound, and what would give a closer one.
std::string why_coarse(const Dynamics& dynamics);

/// Remarks on quadrature that sampled or fell short of the tolerance, if any did.
std::vector<std::string> quadrature_remarks(bool sampled, double shortfall, double tolerance);

}  // namespace gaussgap
