#pragma once

#include <filesystem>
#include <optional>

#include "sweep/identity.hpp"
#include "sweep/shard.hpp"
#include "sweep/study.hpp"

namespace gaussgap {

struct ResumeOptions {
  std::optional<Shard> shard;
  bool force = false;
  bool retry_failed = false;
};

/// The format version whose defaults the case takes: that of the stored work that it would go on
/// with, or else the present one.
std::int64_t defaults_version_for(const std::filesystem::path& result,
                                  const ResumeOptions& options);

/// That of the result or the finished work that a job would go on with, if there is any.
std::optional<Identity> identity_to_resume(const std::filesystem::path& result,
                                           const ResumeOptions& options);

/// Whether the result of this very case is there in full, with no work directory beside it. Throws
/// InputError if the file is something that must not be replaced.
bool result_is_final(const std::filesystem::path& result, const Study& study,
                     const Identity& identity, const ResumeOptions& options);

/// Decides what becomes of the result and the work that are there, under the caller's WorkLock.
/// Returns the identity that the work then has, or nothing if the result stands as it is. Throws
/// InputError where going on would mix two cases or lose finished work.
std::optional<Identity> admit(const std::filesystem::path& result, const Study& study,
                              Identity identity, const ResumeOptions& options);

}  // namespace gaussgap
