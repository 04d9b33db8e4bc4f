#include "bracket/packing.hpp"

namespace gaussgap::bracket {
namespace {

class FlatStore final : public State::Store {
 public:
  FlatStore(std::vector<double> values, bool restoring)
      : values_(std::move(values)), restoring_(restoring) {}

  bool restoring() const override { return restoring_; }
  bool has(const std::string& /*name*/) const override { return true; }
  void keep(const std::string& name, std::vector<double>& values) override {
    if (!restoring_) {
      values_.push_back(static_cast<double>(values.size()));
      values_.insert(values_.end(), values.begin(), values.end());
      return;
    }
    const double left = static_cast<double>(std::ssize(values_) - next_ - 1);
    if (left < 0 || !(values_[next_] >= 0 && values_[next_] <= left)) {
      throw StorageError("its bracket ends before the field {}", name);
    }
    const auto first = values_.begin() + next_ + 1;
    values.assign(first, first + static_cast<Index>(values_[next_]));
    next_ += 1 + std::ssize(values);
  }
  void keep(const std::string& name, std::span<double> /*values*/,
            const Block& /*block*/) override {
    throw StorageError("the field {} is divided among ranks, and cannot be packed", name);
  }

  std::vector<double> take() { return std::move(values_); }

 private:
  std::vector<double> values_;
  bool restoring_;
  Index next_ = 0;
};

}  // namespace

std::vector<double> packed(const Persist& persist) {
  FlatStore store({}, false);
  State state(store);
  persist(state);
  return store.take();
}

void unpack(const std::vector<double>& values, const Persist& persist) {
  FlatStore store(values, true);
  State state(store);
  persist(state);
}

std::vector<double> packed_by(int owner, const Communicator& ranks, const Persist& persist) {
  std::vector<double> values;
  if (ranks.rank() == owner) values = packed(persist);
  return ranks.concatenate(values);
}

}  // namespace gaussgap::bracket
