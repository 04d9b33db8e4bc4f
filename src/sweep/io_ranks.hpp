#pragma once

#include <functional>

#include "parallel/communicator.hpp"

namespace gaussgap {

/// The ranks of a job that read the journals and write the result: the first, and others spread
/// evenly. They are few, since each opens many files and knows where every member lies.
class IoRanks {
 public:
  /// Collective.
  explicit IoRanks(const Communicator& all)
      : all_(all),
        takes_part_(all.rank() % ((all.size() + most - 1) / most) == 0),
        chosen_(all.split(takes_part_ ? 0 : 1)) {}

  const Communicator& all() const { return all_; }
  /// Meaningful on those that take part.
  const Communicator& chosen() const { return chosen_; }
  /// Collective over all ranks. `work` is collective over the chosen ones.
  void run(const std::function<void(const Communicator&)>& work) const {
    all_.agree([&] {
      if (takes_part_) work(chosen_);
    });
  }

 private:
  /// With these, a million members take each rank under a second.
  static constexpr int most = 256;

  Communicator all_;
  bool takes_part_;
  Communicator chosen_;
};

}  // namespace gaussgap
