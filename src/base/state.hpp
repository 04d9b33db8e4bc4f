#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "base/errors.hpp"
#include "base/index.hpp"

namespace gaussgap {

/// Of results, work directories and checkpoints alike.
inline constexpr std::int64_t format_version = 2;

/// One rank's box of a row-major array that is divided among ranks.
struct Block {
  std::vector<Index> shape;  ///< of the whole array
  std::vector<Index> start;
  std::vector<Index> count;

  Index size() const {
    Index size = 1;
    for (const Index extent : count) size *= extent;
    return size;
  }
};

/// One group of a checkpoint's named fields, which may be restored on another number of ranks. A
/// solver lists its fields once, in a function `void persist(State&)` that serves both directions.
/// Every call is collective. Restoring throws StorageError if a field is missing.
class State {
 public:
  /// Holds the fields under their whole names, such as "ula/particles".
  class Store {
   public:
    virtual ~Store() = default;
    virtual bool restoring() const = 0;
    virtual bool has(const std::string& name) const = 0;
    /// Values that every rank holds alike. Restoring resizes the vector.
    virtual void keep(const std::string& name, std::vector<double>& values) = 0;
    /// This rank's block of a divided array.
    virtual void keep(const std::string& name, std::span<double> values, const Block& block) = 0;
  };

  explicit State(Store& store, std::string prefix = "", int version = 1)
      : store_(&store), prefix_(std::move(prefix)), version_(version) {}

  bool restoring() const { return store_->restoring(); }
  /// That of the method whose fields these are, as they were stored.
  int version() const { return version_; }
  bool has(const std::string& name) const { return store_->has(prefix_ + name); }
  State within(const std::string& name, int version = 0) const {
    return State(*store_, prefix_ + name + "/", version > 0 ? version : version_);
  }

  void keep(const std::string& name, std::vector<double>& values) {
    store_->keep(prefix_ + name, values);
  }
  void keep(const std::string& name, std::span<double> values, const Block& block) {
    store_->keep(prefix_ + name, values, block);
  }

  /// A number or flag, an Eigen vector or matrix, or anything with a persist() that takes `more`.
  template <class Item, class... More>
  void keep(const std::string& name, Item& item,
            More&... more) requires(!std::is_same_v<Item, std::vector<double>>) {
    std::vector<double> values;
    if constexpr (std::is_arithmetic_v<Item>) {
      keep(name, values = {static_cast<double>(item)});
      item = static_cast<Item>(values.at(0));
    } else if constexpr (requires { item.resize(item.rows(), item.cols()); }) {
      values = {static_cast<double>(item.rows()), static_cast<double>(item.cols())};
      values.insert(values.end(), item.data(), item.data() + item.size());
      keep(name, values);
      if (values.at(0) * values.at(1) + 2 != static_cast<double>(values.size())) {
        throw StorageError("its field {}{} is no matrix", prefix_, name);
      }
      item.resize(static_cast<Index>(values[0]), static_cast<Index>(values[1]));
      std::copy(values.begin() + 2, values.end(), item.data());
    } else {
      State inner = within(name);
      item.persist(inner, more...);
    }
  }

  /// For what only tunes the next steps, or has a sound value to begin with. It makes a resumed run
  /// repeat the same digits, but may be absent, so adding or dropping it changes no format.
  template <class Item>
  void hint(const std::string& name, Item& item) {
    if (!restoring() || has(name)) keep(name, item);
  }

 private:
  Store* store_;
  std::string prefix_;
  int version_;
};

}  // namespace gaussgap
