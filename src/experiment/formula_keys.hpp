#pragma once

#include <map>
#include <string>
#include <string_view>

#include "formula/formula.hpp"
#include "input/table.hpp"
#include "target/declared.hpp"

namespace gaussgap {

Key parameters_key();
Key dimension_key();
/// The constants that read_declared() reads.
Keys declared_keys(bool of_potential);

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

/// The constants that a target's table declares, if any.
std::optional<Declared> read_declared(const Table& target, Index dimension);

/// Hands them to `field.declare()`, and blames the key of one that is refuted.
template <class Declarable>
void declare_constants(const Table& target, Declarable& field) {
  const std::optional<Declared> declared = read_declared(target, field.dimension());
  try {
    if (declared) field.declare(*declared);
  } catch (const RefutedConstant& refuted) {
    throw target.error(refuted.name, refuted.what());
  }
}

}  // namespace gaussgap
