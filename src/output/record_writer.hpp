#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "input/hdf5.hpp"
#include "output/record.hpp"

namespace gaussgap {

/// A large dataset that has its space in the file, and waits for the ranks to fill it.
struct DeferredField {
  std::string path;
  std::vector<Piece> pieces;

  void persist(State& state);
};

/// Lays records out in an HDF5 file, on one rank, with a dimension scale on every axis.
class RecordWriter {
 public:
  RecordWriter(const std::filesystem::path& file, std::filesystem::path spool_directory);

  /// `place` is empty for the top of the file, or like "/members/000003".
  void write(const std::string& place, const Record& record);
  /// Closes the file, and returns what is left to write.
  std::vector<DeferredField> close();

 private:
  hdf5::Handle create_dataset(hid_t top, const std::string& place, const std::string& path,
                              const Dataset& dataset);

  hdf5::Handle file_;
  hdf5::Handle link_options_;
  std::filesystem::path spool_directory_;
  std::vector<DeferredField> deferred_;
};

/// Writes one piece of a dataset, or takes part in a collective write with none if it is null.
void write_piece(hid_t dataset, const Piece* piece, std::span<const double> values, hid_t transfer);

}  // namespace gaussgap
