#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

// How a CSV text, with a line feed at the end of every line, divides into a header, records and
// cells. Only CsvTable needs it.
namespace gaussgap::csv {

using Cells = std::vector<std::string_view>;

/// What the first records show of the table.
struct Head {
  char separator = ';';
  bool has_header = false;
  bool has_row_labels = false;     ///< in a first column that `names` leaves out
  std::vector<std::string> names;  ///< one a column; none if the text is blank
  std::size_t header_cells = 0;    ///< those without a name included
  std::size_t data = 0;            ///< where the rows start
};

Head find_head(std::string_view text, std::string_view known_column, bool needs_header);

/// Splits the record at `offset` and returns where the next starts. Cells lose their outer quotes
/// and spaces. A space as the separator stands for any run of spaces and tabs.
std::size_t split_record(std::string_view text, std::size_t offset, char separator, Cells& cells);
/// The number of cells up to the last that is not empty.
std::size_t filled_width(const Cells& cells);
/// A cell with its doubled quotes made single.
std::string unescape(std::string_view cell);
bool is_comment(std::string_view line);
/// A name without its letter case, or the comment mark that may start a header.
std::string loose_name(std::string_view name);
bool is_total_label(std::string_view cell);
/// Whether the cells read 0, 1, 2, ... or 1, 2, 3, ...
bool are_counting(const Cells& cells);

}  // namespace gaussgap::csv
