#pragma once

#include <filesystem>
#include <vector>

#include "sweep/io_ranks.hpp"
#include "sweep/member_hash.hpp"
#include "sweep/member_runner.hpp"
#include "sweep/survey.hpp"

namespace gaussgap {

/// Copies members from earlier results, where their hashes say that nothing has changed.
class Reuse {
 public:
  /// Collective. `found` is the study's survey, with hashes, and `repaired` that under the
  /// overrides of a repair, or null. Throws InputError if one of the results cannot serve.
  Reuse(std::vector<std::filesystem::path> results, const Study& study, const Survey& found,
        const Survey* repaired, const IoRanks& ranks);

  /// Collective. Stores in the work directory those of the first rank's `pending` members that can
  /// be copied. Returns false if it had to stop early.
  bool copy(const std::vector<Index>& pending, const Workplace& work, const Timing& timing) const;

 private:
  struct Copy {
    Index result = 0;
    Index from = 0;
    Index to = 0;
    MemberHash hash;
    bool repairs = false;
  };

  /// Local to a rank.
  bool copy_some(std::span<const Copy> copies, Journal& journal, const Workplace& work,
                 const Timing& timing) const;

  std::vector<std::filesystem::path> results_;
  const Study& study_;
  const IoRanks& ranks_;
  std::vector<Copy> copies_;  ///< on the first rank, in the order in which they are best read
};

}  // namespace gaussgap
