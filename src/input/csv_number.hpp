#pragma once

#include <optional>
#include <string_view>

// Numbers as spreadsheets write them.
namespace gaussgap::csv {

struct Number {
  double value = 0;         ///< finite; an ambiguous mark is read as the decimal one
  char decimal_mark = 0;    ///< the mark that the cell shows to be the decimal one, if any
  char ambiguous_mark = 0;  ///< the mark of 1.234 or 1,234, which may also group thousands
  bool grouped = false;     ///< whether points or commas surely group its thousands
};

std::optional<Number> parse_number(std::string_view cell);
/// Whether a cell is empty, or a usual sign of a missing value.
bool is_missing(std::string_view cell);
/// Whether a cell is a number or a sign in the place of one, and so no title or name.
bool stands_for_number(std::string_view cell);

/// What some cells show of the way they were written.
struct Notation {
  bool point = false;
  bool comma = false;
  bool grouped = false;
  bool whole = false;

  void add(const Number& number);
  bool uses(char mark) const { return mark == '.' ? point : comma; }
};

enum class MarkMeaning { decimal, thousands, unknown };

/// What an ambiguous mark means, by its own column if that shows it and otherwise by the file.
MarkMeaning meaning_of(char mark, const Notation& column, const Notation& file, char separator);

}  // namespace gaussgap::csv
