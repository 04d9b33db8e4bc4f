#pragma once

#include <functional>
#include <map>
#include <string>

#include "input/hdf5.hpp"
#include "output/record.hpp"
#include "parallel/communicator.hpp"

namespace gaussgap {

/// Datasets that have one row for each of many items, and that the ranks write block by block.
struct RowStack {
  using Datasets = std::map<std::string, Dataset>;

  /// Without contents, and all with the same first extent.
  Datasets datasets;
  /// Puts these rows into `block`, whose numbers are NaN, or 0 if they are whole. Local to a rank.
  std::function<void(Range rows, Datasets& block)> fill;

  /// Of a block, and of a chunk in the file. It does not depend on the number of ranks.
  Index rows_together() const;
  Index blocks() const;
};

/// Collective. Fills the datasets, which the file has. On several ranks it must be open on all.
void write_rows(hid_t file, const RowStack& stack, const Communicator& ranks);

}  // namespace gaussgap
