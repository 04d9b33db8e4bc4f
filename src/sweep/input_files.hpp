#pragma once

#include <filesystem>
#include <set>
#include <string>

// The files that a case reads. Each is summed once, as it is when this process first asks.
namespace gaussgap {

/// Its size and CRC-32, which tell whether one file has changed.
std::string file_digest(const std::filesystem::path& path);
/// The same with a CRC-64. Among 100,000 files of one size, two are likely to share a CRC-32.
std::string long_file_digest(const std::filesystem::path& path);

/// Throws StorageError if one of the files no longer has the contents that were summed.
void require_unchanged(const std::set<std::filesystem::path>& files);

}  // namespace gaussgap
