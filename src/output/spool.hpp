#pragma once

#include <filesystem>
#include <optional>

#include "output/log.hpp"
#include "output/record.hpp"

namespace gaussgap {

/// Holds divided arrays on disk until the result is assembled or a run resumes. Each rank appends
/// its blocks to a log of its own, so no two nodes ever write to one file.
class Spool {
 public:
  /// With no directory, it drops what it is given.
  Spool(std::filesystem::path directory, Communicator ranks)
      : directory_(std::move(directory)), ranks_(std::move(ranks)) {}

  bool keeps_fields() const { return !directory_.empty(); }
  /// Collective. Returns the pieces of all ranks.
  std::vector<Piece> store(std::span<const double> values, const Block& block);
  /// Collective. Makes all that was stored durable.
  void sync();
  /// Collective. Fills this rank's block, however the array was divided when it was stored.
  void load(const std::vector<Piece>& pieces, const Block& block, std::span<double> values) const;

 private:
  std::filesystem::path directory_;
  Communicator ranks_;
  Index log_number_ = 0;
  std::optional<LogWriter> log_;
};

/// Copies into `values` what the pieces hold of a block. Throws StorageError, naming the file, if
/// one of those is missing or damaged.
void read_block(const std::filesystem::path& directory, const std::vector<Piece>& pieces,
                const Block& block, std::span<double> values);
/// Reads all of a record's pieces, and throws likewise.
void verify_pieces(const std::filesystem::path& directory, const Record& record);
/// Whether the logs are long enough to hold all of a record's pieces. Reads none of them.
bool pieces_present(const std::filesystem::path& directory, const Record& record);

}  // namespace gaussgap
