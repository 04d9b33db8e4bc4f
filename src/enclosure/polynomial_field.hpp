#pragma once

#include "enclosure/enclosed_field.hpp"
#include "target/dynamics.hpp"

namespace gaussgap {

/// For a field that is a polynomial in any number of variables, and constant in time. It rests on
/// the exact rules of ExpectationSolver, and its errors are infinite where those are out of reach.
std::unique_ptr<FieldEncloser> polynomial_encloser(std::shared_ptr<const Dynamics> dynamics);

}  // namespace gaussgap
