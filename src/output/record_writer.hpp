#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "input/hdf5.hpp"
#include "output/record.hpp"
#include "output/row_stack.hpp"

namespace gaussgap {

/// A large dataset that is in the file, and waits for the ranks to fill it.
struct DeferredField {
  std::string path;
  std::vector<Index> shape;
  std::vector<Piece> pieces;

  void persist(Tape& tape);
};

/// The scale of an axis that has no dataset: 0, 1, 2, ...
Dataset counting_scale(const std::string& axis, Index length);

/// Lays records out in an HDF5 file, on one rank, with a dimension scale on every axis and a
/// checksum on all contents.
class RecordWriter {
 public:
  /// Unless it `defers`, it writes the large fields too.
  RecordWriter(const std::filesystem::path& file, std::filesystem::path spool_directory,
               bool defers);

  /// `place` is empty for the top of the file, or like "/members/000003". Those of the record's
  /// datasets that are the stack's too are made, and left for write_rows() to fill.
  void write(const std::string& place, const Record& record, const RowStack& stack = {});
  /// Closes the file, and returns what is left to write.
  std::vector<DeferredField> close();

 private:
  hdf5::Handle create_dataset(hid_t top, const std::string& place, const std::string& path,
                              const Dataset& dataset, Index stacked_rows);

  hdf5::Handle file_;
  hdf5::Handle link_options_;
  std::filesystem::path spool_directory_;
  bool defers_;
  std::vector<DeferredField> deferred_;
};

}  // namespace gaussgap
