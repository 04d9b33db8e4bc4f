#pragma once

#include "enclosure/enclosed_field.hpp"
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

}  // namespace gaussgap
