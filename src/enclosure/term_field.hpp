#pragma once

#include "enclosure/enclosed_field.hpp"
#include "enclosure/term_groups.hpp"

namespace gaussgap {

/// For a field that is affine but for its groups, and for a rest that `wide` encloses, if it is not
/// null.
std::unique_ptr<FieldEncloser> term_encloser(SplitField field, std::unique_ptr<FieldEncloser> wide);

}  // namespace gaussgap
