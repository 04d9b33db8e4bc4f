#pragma once

#include "expectations/enclosed/enclosed_field.hpp"
#include "expectations/enclosed/term_groups.hpp"
#include "target/dynamics.hpp"

namespace gaussgap {

/// Null if the target's integrals can only be estimated: a library, or a formula with a term in
/// more than three linear forms that is no polynomial. The dynamics must outlive the result.
std::unique_ptr<FieldEncloser> field_encloser(const Dynamics& dynamics, const Communicator& ranks);

/// Expectations under one Gaussian with proved errors, if they can be had. The `estimate`, which
/// has the residual, only sets the accuracy. Collective.
std::optional<Expectations> enclosed_expectations(const Dynamics& dynamics, const Gaussian& law,
                                                  const Expectations& estimate,
                                                  const Communicator& ranks);

// The routes that field_encloser() chooses among.

/// For a field that is affine but for its groups, and for a rest that `wide` encloses, if it is not
/// null.
std::unique_ptr<FieldEncloser> term_encloser(SplitField field, std::unique_ptr<FieldEncloser> wide);

/// For a field that is a polynomial in any number of variables, and constant in time. It rests on
/// the exact rules of ExpectationSolver, and its errors are infinite where those are out of reach.
std::unique_ptr<FieldEncloser> polynomial_encloser(std::shared_ptr<const Dynamics> dynamics);

/// Encloses a regression's gradient by interpolation along the path, as
/// docs/theory/regression-expectations.md proves. The model must outlive the result.
std::unique_ptr<FieldEncloser> regression_encloser(const Regression& model,
                                                   const Communicator& ranks);

}  // namespace gaussgap
