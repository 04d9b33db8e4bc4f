#pragma once

#include <vector>

#include "formula/formula.hpp"
#include "formula/graph.hpp"
#include "target/potential.hpp"

namespace gaussgap {

/// A potential as its quadratic part plus parts in as few affine forms as each needs. Empty if
/// that is no simpler than the whole.
std::vector<PotentialTerm> split_into_terms(const Formula& potential);

/// An expression of `dimension` variables as a part in as few affine forms as it needs.
PotentialTerm smallest_term(formula::Graph& graph, formula::NodeId id, Index dimension);

/// The terms, with each product or low power that has sums inside multiplied out, where that leaves
/// a moderate number of terms in a few affine forms each.
std::vector<formula::Operand> multiplied_out(formula::Graph& graph,
                                             const std::vector<formula::Operand>& terms);

/// Writes `part`(projection y) into a graph whose variables are y.
formula::NodeId write_projected(formula::Graph& graph, const Formula& part,
                                const Matrix& projection);

}  // namespace gaussgap
