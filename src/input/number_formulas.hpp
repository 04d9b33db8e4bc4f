#pragma once

#include <map>
#include <string>
#include <vector>

#include "input/value.hpp"

namespace gaussgap {

/// Evaluates the formulas that stand for numbers in a case. They may use `target.parameters`,
/// `beta` and the dimension `d`, each of which may be such a formula itself.
class NumberFormulas {
 public:
  /// The case must outlive it.
  explicit NumberFormulas(const Value& root) : root_(root) {}

  /// Throws InputError, to which the caller adds the key.
  double evaluate(const std::string& text);
  /// Every name that was needed so far, also by way of another.
  const std::map<std::string, double>& used() const { return values_; }
  /// The dotted key that gives a name its value.
  std::string key_of(const std::string& name) const;

 private:
  const Value* in_target(std::string_view key) const;
  const Value* parameter(const std::string& name) const;
  Value definition_of(const std::string& name) const;
  double value_of(const std::string& name);

  const Value& root_;
  std::map<std::string, double> values_;
  std::vector<std::string> unfinished_;
};

}  // namespace gaussgap
