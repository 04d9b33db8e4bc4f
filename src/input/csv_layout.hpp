#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

// How a CSV text divides into records and cells. Only csv.cpp needs it.
namespace gaussgap::csv {

using Cells = std::vector<std::string_view>;

struct Record {
  std::size_t offset = 0;
  std::size_t end = 0;  ///< where the next record starts
  Cells cells;
};

/// The separator, and the first records that are not empty.
struct Layout {
  char separator = ';';
  std::size_t width = 1;  ///< the usual filled_width() of a record
  std::vector<Record> sample;
};

/// Drops a byte-order mark and ends every line with a line feed.
void normalise(std::string& text);
Layout find_layout(std::string_view text);

/// Splits the record at `offset` and returns where the next starts. Cells lose their outer quotes
/// and spaces. A space as the separator stands for any run of them.
std::size_t split_record(std::string_view text, std::size_t offset, char separator, Cells& cells);
/// The number of cells up to the last that is not empty.
std::size_t filled_width(const Cells& cells);
/// A cell with its doubled quotes made single.
std::string unescape(std::string_view cell);
/// Lowers the Latin-1, Greek and Cyrillic letters of UTF-8 text.
std::string fold_case(std::string_view text);

}  // namespace gaussgap::csv
