#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "base/errors.hpp"

namespace gaussgap::formula {

/// One step of a formula in postfix order.
struct Token {
  enum class Kind {
    number,
    name,
    negate,
    invert,
    power,
    begin,  ///< starts the operands of the next unmatched sum, product or call
    sum,
    product,
    call,
    remainder,   ///< of the product so far, by the last operand
    element,     ///< `name[index]`
    series,      ///< after the two ends of `sum(index, first, last, term)`; its text is the index
    series_end,  ///< after the term
  };
  Kind kind;
  /// A view into the formula: the number, the name or the function, or else the whole operation.
  std::string_view text;
};

/// Throws InputError for bad syntax, or for a text past the limits on length and nesting.
std::vector<Token> tokenise(std::string_view text);

/// The error for a fault at `place`, which points into `text`.
InputError fault_at(std::string_view text, const char* place, std::string_view problem);

}  // namespace gaussgap::formula
