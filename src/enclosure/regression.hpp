#pragma once

#include <memory>

#include "enclosure/enclosed_field.hpp"
#include "target/regression/regression.hpp"

namespace gaussgap {

/// Encloses a regression's gradient by interpolation along the path, as docs/regression.md proves.
/// The model must outlive the result.
std::unique_ptr<FieldEncloser> regression_encloser(const Regression& model,
                                                   const Communicator& ranks);

}  // namespace gaussgap
