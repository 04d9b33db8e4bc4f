#include "output/row_stack.hpp"

#include <algorithm>
#include <cmath>

#include "output/chunks.hpp"

namespace gaussgap {
namespace {

/// Enough to make a chunk of one column worth its entry in the index, and few enough to give
/// several ranks a block each.
constexpr Index most_rows_together = 2048;

Index rows_of(const RowStack& stack) {
  return stack.datasets.empty() ? 0 : stack.datasets.begin()->second.shape[0];
}

Block slab_of_rows(const Dataset& dataset, Range rows) {
  Block slab{dataset.shape, std::vector<Index>(dataset.shape.size()), dataset.shape};
  slab.start[0] = rows.begin;
  slab.count[0] = rows.size();
  return slab;
}

}  // namespace

Index RowStack::rows_together() const {
  const Index rows = std::max<Index>(1, rows_of(*this));
  Index in_a_row = 1;
  for (const auto& named : datasets) in_a_row += slab_of_rows(named.second, {0, 1}).size();
  const Index most = std::clamp<Index>(largest_slab / in_a_row, 1, most_rows_together);
  return parts_of(rows, parts_of(rows, most));
}

Index RowStack::blocks() const { return parts_of(rows_of(*this), rows_together()); }

void write_rows(hid_t file, const RowStack& stack, const Communicator& ranks) {
  std::map<std::string, hdf5::Handle> opened;
  for (const auto& named : stack.datasets) {
    const std::string& path = named.first;
    ranks.agree([&] { opened.emplace(path, H5Dopen2(file, path.c_str(), H5P_DEFAULT)); });
  }
  const Index together = stack.rows_together();
  const Index count = rows_of(stack);
  RowStack::Datasets block = stack.datasets;
  for (Index first = 0; first < count; first += together * ranks.size()) {
    const Index begin = std::min(count, first + together * ranks.rank());
    const Range mine{begin, std::min(count, begin + together)};
    ranks.agree([&] {
      for (auto& [path, dataset] : block) {
        dataset.numbers.assign(slab_of_rows(dataset, mine).size(), dataset.whole_numbers ? 0 : NAN);
      }
      if (mine.size() > 0) stack.fill(mine, block);
    });
    for (const auto& named : block) {
      const Dataset& dataset = named.second;
      write_slab(opened.at(named.first), slab_of_rows(dataset, mine), dataset.numbers,
                 dataset.whole_numbers, ranks);
    }
  }
  for (auto& named : opened) ranks.agree([&] { named.second.close(); });
}

}  // namespace gaussgap
