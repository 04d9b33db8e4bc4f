#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/state.hpp"
#include "parallel/communicator.hpp"

namespace gaussgap {

/// One run of doubles, fit for a log's frame or a message. An item lists its parts once, in a
/// function `void persist(Tape&)` that serves both directions. Restoring throws StorageError on a
/// tape of something else.
class Tape {
 public:
  /// To save on.
  Tape() = default;
  /// To restore from.
  explicit Tape(std::vector<double> contents, std::int64_t format = format_version)
      : contents_(std::move(contents)), restoring_(true), format_(format) {}

  bool restoring() const { return restoring_; }
  /// The format version of what is being restored, or the present one.
  std::int64_t format() const { return format_; }
  /// Restoring resizes the vector.
  void keep(std::vector<double>& values);
  template <class Number>
  requires std::is_arithmetic_v<Number>
  void keep(Number& number) {
    number = static_cast<Number>(keep_number(static_cast<double>(number)));
  }
  /// The number of items that follow.
  std::size_t keep_count(std::size_t count);

  const std::vector<double>& contents() const { return contents_; }
  bool exhausted() const { return position_ == contents_.size(); }

 private:
  /// As a run of one. Returns what is stored.
  double keep_number(double number);

  std::vector<double> contents_;
  std::size_t position_ = 0;
  bool restoring_ = false;
  std::int64_t format_ = format_version;
};

void keep_item(Tape& tape, std::string& text);
void keep_item(Tape& tape, std::vector<Index>& numbers);
inline void keep_item(Tape& tape, std::vector<double>& values) { tape.keep(values); }

template <class Item>
requires requires(Item item, Tape& tape) { item.persist(tape); }
void keep_item(Tape& tape, Item& item) { item.persist(tape); }

template <class Item>
void keep_item(Tape& tape, std::vector<Item>& items) {
  items.resize(tape.keep_count(items.size()));
  for (Item& item : items) keep_item(tape, item);
}

template <class Item>
void keep_item(Tape& tape, std::map<std::string, Item>& items) {
  std::vector<std::string> names;
  names.reserve(items.size());
  for (const auto& named : items) names.push_back(named.first);
  keep_item(tape, names);
  if (tape.restoring()) items.clear();
  for (const std::string& name : names) keep_item(tape, items[name]);
}

}  // namespace gaussgap
