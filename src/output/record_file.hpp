#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "output/file.hpp"
#include "output/record_writer.hpp"

namespace gaussgap {

/// An HDF5 file of records, which the first rank lays out one at a time; all ranks then write the
/// large fields and the stacked rows together. It is built in the directory of the records' spool,
/// and appears at `path` whole or not at all. Every failure is a StorageError.
class RecordFile {
 public:
  RecordFile(std::filesystem::path path, std::filesystem::path spool_directory, Communicator ranks)
      : path_(std::move(path)),
        spool_directory_(std::move(spool_directory)),
        ranks_(std::move(ranks)) {}

  /// On the first rank. `place` is like "/members/000003".
  void add(const std::string& place, const Record& record);
  /// Collective. Ends the file with the first rank's `top` and the `stack`, which all ranks know.
  /// `confirm`, on the first rank, may throw to keep the file from appearing at the last moment.
  void commit(
      Record top, const RowStack& stack = {}, const std::function<void()>& confirm = [] {});

 private:
  RecordWriter& writer();

  std::filesystem::path path_;
  std::filesystem::path spool_directory_;
  Communicator ranks_;
  // These are the first rank's.
  std::optional<Draft> draft_;
  std::optional<RecordWriter> writer_;
  bool parallel_ = false;
};

/// Writes a file of one record, which has no fields, on this rank alone.
void write_small_file(const std::filesystem::path& path, const Record& record);

/// Collective. A RecordFile of one record, which `fill` writes on every rank.
void write_record_file(const std::filesystem::path& path, const Communicator& ranks,
                       const std::function<void(const Group&)>& fill);

/// Writes the attributes that every file of this program carries.
void stamp_versions(const Group& top);

}  // namespace gaussgap
