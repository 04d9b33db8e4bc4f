#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "output/record.hpp"

namespace gaussgap {

/// Takes a record and its place in the file: empty for the top, or like "/members/000003".
using RecordSink = std::function<void(const std::string& place, const Record& record)>;

/// Collective. Writes an HDF5 file of the records that `produce`, on the first rank, hands over one
/// at a time; all ranks then write the large fields together. The file is built in the directory of
/// their spool, and appears at `path` whole or not at all. `confirm`, on the first rank, may throw
/// to prevent that at the last moment. Throws StorageError.
void write_records(
    const std::filesystem::path& path, const std::filesystem::path& spool_directory,
    const Communicator& ranks, const std::function<void(const RecordSink&)>& produce,
    const std::function<void()>& confirm = [] {});

/// Writes a file of one record, which has no fields, on this rank alone.
void write_small_file(const std::filesystem::path& path, const Record& record);

/// Collective. Like write_records() for one record, which `fill` writes on every rank.
void write_record_file(const std::filesystem::path& path, const Communicator& ranks,
                       const std::function<void(const Group&)>& fill);

/// Writes the attributes that every file of this program carries.
void stamp_versions(const Group& top);

}  // namespace gaussgap
