#pragma once

#include <string>
#include <vector>

#include "formula/formula.hpp"
#include "formula/graph.hpp"

namespace gaussgap::formula {

/// One root a text. Throws InputError with the column of the fault.
Expressions parse(const std::vector<std::string>& texts, const Symbols& symbols);

}  // namespace gaussgap::formula
