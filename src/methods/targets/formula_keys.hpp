#pragma once

#include <map>
#include <string>
#include <string_view>

#include "input/table.hpp"
#include "target/formula/formula.hpp"

namespace gaussgap {

/// The table's optional `parameters`.
std::map<std::string, double> read_parameters(const Table& table);

/// The formula under `key`, or a list of `count` of them. A number serves as a formula. Errors
/// name the key, its line and the column.
Formula read_formula(const Table& table, std::string_view key, const Symbols& symbols,
                     Index count = 1);

/// Runs `make`, and blames `key` for an InputError that it throws.
template <class Make>
auto blaming(const Table& table, std::string_view key, const Make& make) {
  try {
    return make();
  } catch (const InputError& error) {
    throw table.error(key, fmt::format("is not valid: {}", error.what()));
  }
}

}  // namespace gaussgap
