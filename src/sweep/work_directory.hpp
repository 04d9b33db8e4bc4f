#pragma once

#include <filesystem>
#include <optional>

#include "sweep/identity.hpp"

namespace gaussgap {

/// OUT.h5.work, which holds all that a run has done until its result is whole.
std::filesystem::path work_directory_of(const std::filesystem::path& result);

/// As it was last given. Nothing if the directory has none yet.
std::optional<Identity> stored_identity(const std::filesystem::path& directory);
/// Stores an identity unless there is one, as there is when another shard came first. Returns the
/// one that stands.
Identity offer_identity(const std::filesystem::path& directory, Identity identity);
/// Stores the same case in other words, such as a new title.
void reword_identity(const std::filesystem::path& directory, const Identity& identity);

/// Whether the directory holds a finished member or a checkpoint.
bool holds_progress(const std::filesystem::path& directory);
double bytes_held(const std::filesystem::path& directory);
/// Removes the unfinished results that kills have left.
void discard_drafts(const std::filesystem::path& directory);
/// Removes what this program put there, but for the lock.
void discard_work(const std::filesystem::path& directory);

}  // namespace gaussgap
