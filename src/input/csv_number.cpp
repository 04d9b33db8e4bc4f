#include "input/csv_number.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <string>

namespace gaussgap::csv {
namespace {

bool is_decimal_digit(char c) { return c >= '0' && c <= '9'; }
char other_mark(char mark) { return mark == '.' ? ',' : '.'; }

bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

std::string_view take_digits(std::string_view& text) {
  const std::string_view digits(text.begin(), std::ranges::find_if_not(text, is_decimal_digit));
  text.remove_prefix(digits.size());
  return digits;
}

/// Moves each `mark` with its three digits from `rest` to `digits`, and counts them.
int take_groups(std::string_view& rest, std::string_view mark, std::string& digits) {
  for (int groups = 0;; ++groups) {
    std::string_view ahead = rest;
    if (!take_prefix(ahead, mark)) return groups;
    const std::string_view group = take_digits(ahead);
    if (group.size() != 3) return groups;
    digits += group;
    rest = ahead;
  }
}

/// Moves the groups of thousands that follow the leading digits in `plain` from `rest` to it.
void take_thousands(std::string_view& rest, std::string& plain, Number& number) {
  if (plain.empty() || plain.size() > 3 || plain[0] == '0') return;
  for (const std::string_view mark : {".", ",", " ", "'", "\xC2\xA0", "\xE2\x80\xAF"}) {
    std::string_view after = rest;
    std::string digits;
    const int groups = take_groups(after, mark, digits);
    if (groups == 0) continue;
    if (mark == "." || mark == ",") {
      if (groups == 1 && !after.starts_with(other_mark(mark[0]))) {
        if (after.empty()) number.ambiguous_mark = mark[0];
        return;
      }
      number.grouped = true;
      number.decimal_mark = other_mark(mark[0]);
    }
    plain += digits;
    rest = after;
    return;
  }
}

}  // namespace

std::optional<Number> parse_number(std::string_view cell) {
  if (cell == "TRUE" || cell == "True" || cell == "true") return Number{1.0};
  if (cell == "FALSE" || cell == "False" || cell == "false") return Number{0.0};
  const bool negative = take_prefix(cell, "-") || take_prefix(cell, "\xE2\x88\x92");
  if (!negative) take_prefix(cell, "+");

  Number number;
  std::string plain(take_digits(cell));
  take_thousands(cell, plain, number);
  if (cell.starts_with('.') || cell.starts_with(',')) {
    const char mark = cell[0];
    cell.remove_prefix(1);
    const std::string_view fraction = take_digits(cell);
    if (number.grouped && mark != number.decimal_mark) return std::nullopt;
    if (mark == ',' && fraction.empty()) return std::nullopt;
    if (number.ambiguous_mark == 0) number.decimal_mark = mark;
    plain.append(1, '.').append(fraction);
  }
  if (plain.empty() || !(cell.empty() || cell[0] == 'e' || cell[0] == 'E')) return std::nullopt;
  plain += cell;

  const char* const end = plain.data() + plain.size();
  const auto [stop, error] = std::from_chars(plain.data(), end, number.value);
  if (stop != end) return std::nullopt;
  // from_chars does not say whether the number was too small, which is harmless, or too large.
  if (error != std::errc()) number.value = std::strtod(plain.c_str(), nullptr);
  if (!std::isfinite(number.value)) return std::nullopt;
  if (negative) number.value = -number.value;
  return number;
}

bool is_missing(std::string_view cell) {
  constexpr std::array<std::string_view, 11> signs{"",   "nan", "NaN", "NAN",  "-nan", "null",
                                                   "NA", "N/A", "n/a", "#N/A", "NULL"};
  return std::ranges::count(signs, cell) > 0;
}

bool stands_for_number(std::string_view cell) {
  constexpr std::array<std::string_view, 6> signs{"inf",  "Inf",     "-inf",
                                                  "-Inf", "#DIV/0!", "#VALUE!"};
  return !cell.empty() &&
         (parse_number(cell) || is_missing(cell) || std::ranges::count(signs, cell) > 0);
}

void Notation::add(const Number& number) {
  point |= number.decimal_mark == '.';
  comma |= number.decimal_mark == ',';
  grouped |= number.grouped;
  whole |= number.decimal_mark == 0 && number.ambiguous_mark == 0;
}

MarkMeaning meaning_of(char mark, const Notation& column, const Notation& file, char separator) {
  const Notation& shown = column.point || column.comma ? column : file;
  if (shown.uses(mark) && (mark == '.' || !shown.point)) return MarkMeaning::decimal;
  if (shown.uses(other_mark(mark))) {
    return shown.grouped && !shown.uses(mark) ? MarkMeaning::thousands : MarkMeaning::unknown;
  }
  // Spreadsheets separate by semicolons where the comma is decimal and 1.234 may follow 987.
  const bool decimal = separator == ';' ? mark == ',' || !column.whole : mark == '.';
  return decimal ? MarkMeaning::decimal : MarkMeaning::unknown;
}

}  // namespace gaussgap::csv
