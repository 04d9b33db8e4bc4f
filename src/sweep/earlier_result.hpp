#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "output/record_reader.hpp"
#include "sweep/member_hash.hpp"
#include "sweep/result_file.hpp"

namespace gaussgap {

/// A result that members are copied from. It is only ever read, and on one rank.
class EarlierResult {
 public:
  /// Throws InputError if it is no result, or lacks what a sweep that `keeps_members` needs.
  EarlierResult(std::filesystem::path path, bool keeps_members);

  /// One a member, or none if its version knew of no hashes.
  std::vector<MemberHash> hashes() const;
  /// Throws StorageError if that member is damaged.
  Record member(Index index, Spool& spool);

 private:
  Record whole_member(Index index, Spool& spool) const;
  Record stacked_member(Index index);

  std::filesystem::path path_;
  ResultHeader header_;
  hdf5::Handle file_;
  // Where it has no /members.
  std::optional<RecordReader> series_;
  std::optional<RecordReader> summary_;
  std::vector<MemberHash> hashes_;
  Names not_final_values_;
};

}  // namespace gaussgap
