#pragma once

#include <string>

namespace gaussgap {

/// A comparison of a summary's column with a value, and which of its outcomes pass.
struct Condition {
  std::string column;
  std::string value;
  bool below = false;
  bool equal = false;
  bool above = false;

  /// From COLUMN=VALUE, or the same with !=, <, <=, > or >=. Throws InputError.
  static Condition parse(const std::string& text);
};

}  // namespace gaussgap
