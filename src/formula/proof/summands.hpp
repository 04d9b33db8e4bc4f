#pragma once

#include <optional>
#include <vector>

#include "formula/formula.hpp"
#include "formula/proof/polynomial.hpp"

namespace gaussgap::proof {

/// The operands of a tree of log_add_exp, if there are two or more and each is at most quadratic.
std::optional<std::vector<NodeId>> quadratic_exponents(const Graph& graph, NodeId id);

/// The terms of a potential. A log-sum-exp of quadratics with one Hessian, as in a mixture with a
/// shared covariance, becomes that quadratic plus a log-sum-exp of affine forms.
std::vector<Operand> potential_summands(Graph& graph, NodeId root);

/// The values of a formula's outputs at one point.
Vector values_at(const Formula& formula, const Vector& point);

/// The derivatives of `roots` in the variables `support`, as a formula of those alone.
Formula local_jacobian(const Graph& graph, const std::vector<NodeId>& roots,
                       const std::vector<int>& support);

}  // namespace gaussgap::proof
