#pragma once

#include <map>

#include "output/record.hpp"
#include "output/tape.hpp"

namespace gaussgap {

class Spool;

/// What a member needs to go on: named fields, and its record so far. Divided arrays go to a spool.
class Checkpoint final : public State::Store {
 public:
  /// To save on.
  explicit Checkpoint(Spool& spool) : spool_(spool) {}
  /// To restore from the frame of a log. Throws StorageError if that holds something else.
  Checkpoint(Spool& spool, Tape frame);

  bool restoring() const override { return restoring_; }
  bool has(const std::string& name) const override;
  void keep(const std::string& name, std::vector<double>& values) override;
  void keep(const std::string& name, std::span<double> values, const Block& block) override;

  /// The frame for the fields that were saved, and for this record.
  Tape frame(Record& current);

  std::map<std::string, std::vector<double>> numbers;
  std::map<std::string, std::vector<Piece>> arrays;
  Record record;  ///< as restored

 private:
  Spool& spool_;
  bool restoring_ = false;
};

/// Fills a checkpoint from a frame of format version 1, whose values have no names.
void migrate_format1(const std::vector<double>& frame, Checkpoint& checkpoint);

}  // namespace gaussgap
