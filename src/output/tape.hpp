#pragma once

#include <string>
#include <vector>

#include "parallel/state.hpp"

namespace gaussgap {

class Spool;

/// A State that is one run of doubles, fit for a log's frame or a message. Divided arrays go to a
/// spool, and the tape says where. Restoring throws StorageError on a tape of something else.
class Tape final : public State {
 public:
  /// To save on.
  explicit Tape(Spool* spool = nullptr) : spool_(spool) {}
  /// To restore from.
  explicit Tape(std::vector<double> contents, Spool* spool = nullptr,
                std::int64_t format = format_version)
      : spool_(spool), contents_(std::move(contents)), restoring_(true), format_(format) {}

  using State::keep;
  bool restoring() const override { return restoring_; }
  std::int64_t format() const override { return format_; }
  void keep(std::vector<double>& values) override;
  void keep(std::span<double> values, const Block& block) override;

  const std::vector<double>& contents() const { return contents_; }
  bool exhausted() const { return position_ == contents_.size(); }

 private:
  Spool* spool_;
  std::vector<double> contents_;
  std::size_t position_ = 0;
  bool restoring_ = false;
  std::int64_t format_ = format_version;
};

void keep_item(State& state, std::string& text);
void keep_item(State& state, std::vector<Index>& numbers);

template <class Item>
requires requires(Item item, State& state) { item.persist(state); }
void keep_item(State& state, Item& item) { item.persist(state); }

template <class Item>
void keep_item(State& state, std::vector<Item>& items) {
  std::size_t count = items.size();
  state.keep(count);
  items.resize(count);
  for (Item& item : items) keep_item(state, item);
}

/// Collective. Gives every rank the first rank's values.
void broadcast_resizing(const Communicator& ranks, std::vector<double>& values);

}  // namespace gaussgap
