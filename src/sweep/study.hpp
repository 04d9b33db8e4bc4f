#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "sweep/factors.hpp"

namespace gaussgap {

/// Whether KEY=VALUE may change [sweep].
bool overrides_sweep(const std::string& assignment);

/// A case file as a list of members: one, unless it has a [sweep].
class Study {
 public:
  /// Applies each override, KEY=VALUE. Relative paths start at `directory`. Throws InputError.
  Study(Value root, const std::filesystem::path& directory,
        const std::vector<std::string>& overrides = {});

  /// Collective. Reads the file on the first rank.
  static Study load(const std::filesystem::path& path, const std::vector<std::string>& overrides,
                    const Communicator& ranks);

  /// Whether load() may give a sweep. It needs no MPI, throws nothing, and leaves a pipe unread.
  static bool may_be_sweep(const std::filesystem::path& path,
                           const std::vector<std::string>& overrides);

  /// Makes every member take the defaults of that format version.
  void keep_defaults_of(std::int64_t version) {
    whole_.resumed_format = base_.resumed_format = version;
  }

  const Names& overrides() const { return overrides_; }
  /// The same case with fewer of them.
  Study with_first_overrides(Index count) const;

  bool keeps_members() const { return keeps_members_; }
  bool sweeps(const std::string& key) const;
  bool is_sweep() const { return !factors_.empty(); }
  Index size() const { return size_; }
  const Document& whole() const { return whole_; }
  const std::vector<Factor>& factors() const { return factors_; }
  /// Which value of a factor a member takes. The last factor varies fastest.
  Index level(Index member, std::size_t factor) const;

  Document member(Index index) const;
  /// "member 3 (beta = 2.0)"
  std::string describe(Index index) const;

 private:
  void check_swept_keys(const std::vector<std::string>& overridden) const;

  Document written_;  ///< before the overrides, if there are any
  Names overrides_;
  Document whole_;
  Document base_;  ///< without [sweep]
  std::vector<Factor> factors_;
  Index size_ = 1;
  bool keeps_members_ = true;
};

}  // namespace gaussgap
