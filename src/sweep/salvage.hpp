#pragma once

#include <string>

#include "input/key.hpp"
#include "output/record.hpp"

namespace gaussgap {

/// What the failed attempts at a member have left. When a method fails, the member starts again
/// without it, so that the others give just what they would in a case that lacks it.
class Salvage {
 public:
  /// `method` is empty if none is to blame.
  void add(const std::string& method, const std::string& reason, bool bad_input, Record recorded);

  bool empty() const { return reasons_.empty(); }
  const Names& methods() const { return methods_; }
  std::string reason() const;
  bool began_with_bad_input() const { return bad_input_; }

  /// Adds to the record of the last attempt what only the earlier ones have. If that attempt
  /// `finished`, its own datasets are marked as whole.
  void complete(Record& record, bool finished) const;
  void persist(State& state);

 private:
  Names methods_;
  Names reasons_;
  bool bad_input_ = false;
  Record record_;
};

}  // namespace gaussgap
