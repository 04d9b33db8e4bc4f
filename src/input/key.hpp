#pragma once

#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include "input/value.hpp"

namespace gaussgap {

using Names = std::vector<std::string>;

/// The numbers that a key accepts. NaN never is, nor an infinite end unless it is `closed`.
struct Limits {
  double least = -HUGE_VAL;
  double most = HUGE_VAL;
  bool least_closed = false;
  bool most_closed = false;

  static Limits between(double least, double most) { return {least, most, true, true}; }
  static Limits positive() { return {0}; }
  static Limits non_negative() { return {0, HUGE_VAL, true}; }

  bool hold(double number) const;
  /// "positive", "between 2 and 200".
  std::string in_words() const;
};

/// One key of a case file. This is all that validation, the filled-in case, `gaussgap keys` and the
/// manual know of it.
struct Key {
  std::string name;
  std::string type;  ///< in words: "real", "reals", "formula", "table"
  std::string description;
  /// What a getter writes into the case if the key is absent.
  std::optional<Value> fallback = {};
  /// Otherwise what its absence means: "required", or how its reader finds the default.
  std::string rule = "none";
  Limits limits = {};
  Names choices = {};
  /// Of a table. With none, the table may hold any key.
  std::vector<Key> members = {};

  /// The first choice is the default.
  static Key choice(std::string name, Names choices, std::string description);
  static Key flag(std::string name, bool fallback, std::string description);
  static Key integer(std::string name, double least, double most, std::string description);
  static Key real(std::string name, Limits limits, std::string description);
  static Key table(std::string name, std::vector<Key> members, std::string description);

  Key by_default(double number) &&;
  Key by_rule(std::string text) &&;
  Key required() && { return std::move(*this).by_rule("required"); }
  Key with_type(std::string text) &&;
};

using Keys = std::vector<Key>;

Keys operator+(Keys first, const Keys& second);

/// `mean` and `covariance`, as Table::gaussian reads them.
Keys gaussian_keys();

}  // namespace gaussgap
