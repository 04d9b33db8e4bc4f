#include "input/csv.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <fstream>
#include <unordered_map>

#include "base/errors.hpp"
#include "input/csv_number.hpp"
#include "input/unicode.hpp"

namespace gaussgap {
namespace csv {
namespace {

std::string read_whole_file(const std::filesystem::path& path) {
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(path, error);
  if (error) throw InputError("cannot read {}: {}", path.string(), error.message());
  std::string text;
  text.reserve(size + 1);  // for a last line end
  text.resize(size);
  if (!std::ifstream(path, std::ios::binary).read(text.data(), std::streamsize(size))) {
    throw InputError("cannot read {}", path.string());
  }
  return text;
}

/// Drops a byte-order mark and ends every line with a line feed.
void normalise(std::string& text) {
  if (text.starts_with("\uFEFF")) text.erase(0, 3);
  if (!text.ends_with('\n')) text.push_back('\n');
  for (std::size_t at = 0; (at = text.find('\r', at)) != text.npos; ++at) {
    if (text[at + 1] != '\n') text[at] = '\n';
  }
  std::erase(text, '\r');
}

/// A cell as a message shows it.
std::string excerpt(std::string_view cell) {
  constexpr std::size_t longest = 40;
  std::size_t length = std::min(longest, cell.size());
  while (length < cell.size() && (cell[length] & 0xC0) == 0x80) ++length;  // to a whole letter
  std::string shown(cell.substr(0, length));
  std::ranges::replace_if(
      shown, [](char c) { return c >= 0 && c < ' '; }, '?');
  return cell.size() > length ? shown + "..." : shown;
}

bool is_summary_label(std::string_view cell) {
  constexpr std::array words{"mean", "average", "median", "sd", "std"};
  return is_total_label(cell) || std::ranges::count(words, fold_case(cell)) > 0;
}

/// Whether entry `row` is the sum of the others, so many of which are not zero. A spreadsheet adds
/// more digits than it shows.
bool is_sum_of_others(const Vector& column, Index row, Index fewest_terms) {
  const double slack = column == column.array().floor().matrix() ? 0 : 1e-3 * column.lpNorm<1>();
  return std::abs(column.sum() - 2 * column[row]) <= slack &&
         (column.array() != 0).count() > fewest_terms;
}

/// The numbers of one column, and what they show of their notation.
struct ColumnReader {
  Notation notation;
  std::vector<Index> ambiguous_points;  ///< rows
  std::vector<Index> ambiguous_commas;

  /// Returns what is wrong with the cell, or null.
  const char* read(std::string_view cell, Index row, double& value) {
    if (notation.point) {
      const char* const end = cell.data() + cell.size();
      const auto [stop, error] = std::from_chars(cell.data(), end, value);
      if (stop == end && error == std::errc() && std::isfinite(value)) return nullptr;
    }
    const std::optional<Number> number = parse_number(cell);
    if (!number) return "is not a finite number; correct it or remove the row";
    value = number->value;
    notation.add(*number);
    if (number->ambiguous_mark == '.') ambiguous_points.push_back(row);
    if (number->ambiguous_mark == ',') ambiguous_commas.push_back(row);
    return notation.point && notation.comma
               ? "has another decimal mark than the cells above; use one mark throughout"
               : nullptr;
  }
};

}  // namespace
}  // namespace csv

CsvTable CsvTable::read(const std::filesystem::path& path, std::string_view known_column,
                        Header header) {
  return {csv::read_whole_file(path), path.string(), known_column, header};
}

CsvTable::CsvTable(std::string text, std::string source, std::string_view known_column,
                   Header header)
    : text_(std::move(text)), source_(std::move(source)) {
  csv::normalise(text_);
  require_utf8(text_, source_);
  head_ = csv::find_head(text_, known_column, header == Header::required);
  if (names().empty()) throw EmptyCsv("{} is empty", source_);
  index_rows();
  if (rows_.empty()) throw EmptyCsv("{} has a header but no rows", source_);
  if (header == Header::required && !has_header()) {
    throw InputError("{} has no header; put a line with the name of every column above line {}",
                     source_, line(0));
  }
  drop_if_total(rows() - 1);
  drop_if_total(0);
}

void CsvTable::split(Index row, csv::Cells& cells) const {
  csv::split_record(text_, rows_[row].offset, head_.separator, cells);
  if (head_.has_row_labels) cells.erase(cells.begin());
}

void CsvTable::index_rows() {
  const std::string_view text = text_;
  const std::size_t width = names().size() + (head_.has_row_labels ? 1 : 0);
  std::size_t first_count = 0;  // rows may all end in separators that the header lacks
  csv::Cells cells;
  for (Row next{head_.data, 1 + std::ranges::count(text.substr(0, head_.data), '\n')};
       next.offset < text.size();) {
    const Row row = next;
    const std::string_view line =
        text.substr(row.offset, text.find('\n', row.offset) + 1 - row.offset);
    next = {row.offset + line.size(), row.line + 1};
    const bool plain = line[0] >= '-' && line[0] <= '9' && line.find('"') == line.npos &&
                       std::size_t(std::ranges::count(line, head_.separator)) + 1 == width;
    if (!plain || head_.separator == ' ' || rows_.empty()) {
      if (csv::is_comment(line)) continue;
      next.offset = csv::split_record(text, row.offset, head_.separator, cells);
      next.line =
          row.line + std::ranges::count(text.substr(row.offset, next.offset - row.offset), '\n');
      const std::size_t filled = csv::filled_width(cells);
      if (filled == 0) continue;
      if (rows_.empty()) first_count = std::max(width, cells.size());
      const std::array counts{width, first_count, head_.header_cells};
      if (filled > std::max(width, head_.header_cells) ||
          std::ranges::count(counts, cells.size()) == 0) {
        throw InputError(
            "{}, line {}: \"{}\" has {} cells but {} has {}; give every row one cell a column, and "
            "quote a cell that holds the separator",
            source_, row.line, csv::excerpt(line_text(row.offset)), cells.size(),
            has_header() ? "the header" : "the first row", width);
      }
    }
    rows_.push_back(row);
  }
}

void CsvTable::drop_if_total(Index row) {
  csv::Cells cells;
  csv::split_record(text_, rows_[row].offset, head_.separator, cells);
  const auto found = std::ranges::find_if(cells, csv::is_summary_label);
  if (found == cells.end() || rows() < 3) return;
  const std::string label(*found);
  const Index place = found - cells.begin() - (head_.has_row_labels ? 1 : 0);
  const bool is_level = place >= 0 && std::ranges::count(text(place), label) > 1;
  if (is_level && fold_case(label) != "subtotal") return;
  Matrix values(rows(), std::ssize(names()));
  for (Index other = 0; other < rows(); ++other) {
    split(other, cells);
    for (Index i = 0; i < values.cols(); ++i)
      values(other, i) = csv::parse_number(cells[i]).value_or(csv::Number()).value;
  }
  bool adds_up = csv::is_total_label(label) && !values.row(row).isZero(0);
  for (Index i = 0; i < values.cols(); ++i) {
    adds_up &= values(row, i) == 0 || csv::is_sum_of_others(values.col(i), row, 1);
  }
  if (adds_up) {
    rows_.erase(rows_.begin() + row);
  } else if (row > 0) {
    throw InputError(
        "{}, line {}: \"{}\" marks a total or a summary, but not the sum of the other rows; remove "
        "all such rows, or rename it if it is data",
        source_, line(row), csv::excerpt(label));
  }
}

std::optional<Index> CsvTable::find(std::string_view name) const {
  for (const bool exact : {true, false}) {
    const std::string wanted = exact ? std::string(name) : csv::loose_name(name);
    std::optional<Index> found;
    for (Index i = 0; i < std::ssize(names()); ++i) {
      if ((exact ? names()[i] : csv::loose_name(names()[i])) != wanted) continue;
      if (found) {
        throw InputError("{}: columns {} and {} are both named \"{}\"; rename one", source_,
                         *found + 1, i + 1, name);
      }
      found = i;
    }
    if (found) return found;
  }
  return std::nullopt;
}

Index CsvTable::column(std::string_view name) const {
  if (const std::optional<Index> found = find(name)) return *found;
  std::string list;
  for (const std::string& own : names()) {
    list += fmt::format("{}\"{}\"", list.empty() ? "" : ", ", csv::excerpt(own));
  }
  throw InputError("{} has no column \"{}\"; its columns are {}", source_, name, list);
}

Matrix CsvTable::numbers(const std::vector<Index>& columns, Missing missing) const {
  Matrix values = values_of(columns, missing);
  // Without a label it takes several columns, and more terms, to rule out chance.
  Index sums = 0;
  while (sums < values.cols() &&
         csv::is_sum_of_others(values.col(sums), rows() - 1, sums == 0 ? 4 : 0))
    ++sums;
  if (sums < 2 || sums < values.cols()) return values;
  throw InputError(
      "{}, line {}: the row is the total of those above; remove it, or move it up if it is data",
      source_, line(rows() - 1));
}

void CsvTable::refuse_cell(Index row, Index column, std::string_view what) const {
  csv::Cells cells;
  split(row, cells);
  const std::string message = fmt::format(
      "{}, line {} (row {}), column {}: {}", source_, line(row), row + 1,
      names()[column].empty() ? std::to_string(column + 1) : '"' + names()[column] + '"',
      cells[column].empty() ? "the value is missing; fill it in or remove the row"
                            : fmt::format("\"{}\" {}", csv::excerpt(cells[column]), what));
  if (csv::is_missing(cells[column])) throw MissingCell("{}", message);
  throw InputError("{}", message);
}

Matrix CsvTable::values_of(const std::vector<Index>& columns, Missing missing) const {
  csv::Cells cells;
  Matrix values(rows(), std::ssize(columns));
  std::vector<csv::ColumnReader> readers(columns.size());
  csv::Notation file;
  for (Index row = 0; row < rows(); ++row) {
    split(row, cells);
    for (Index i = 0; i < values.cols(); ++i) {
      const char* const wrong = readers[i].read(cells[columns[i]], row, values(row, i));
      if (wrong == nullptr) continue;
      if (missing == Missing::refuse || !csv::is_missing(cells[columns[i]])) {
        refuse_cell(row, columns[i], wrong);
      }
      values(row, i) = NAN;
    }
    constexpr Index rows_that_show_notation = 200;
    for (std::size_t i = 0; row < rows_that_show_notation && i < cells.size(); ++i) {
      if (const auto number = csv::parse_number(cells[i])) file.add(*number);
    }
  }

  for (Index i = 0; i < values.cols(); ++i) {
    for (const char mark : {'.', ','}) {
      const auto& rows = mark == '.' ? readers[i].ambiguous_points : readers[i].ambiguous_commas;
      const csv::MarkMeaning meaning =
          csv::meaning_of(mark, readers[i].notation, file, head_.separator);
      if (rows.empty() || meaning == csv::MarkMeaning::decimal) continue;
      if (meaning == csv::MarkMeaning::unknown) {
        refuse_cell(rows[0], columns[i],
                    "may have a decimal mark or a mark between thousands; save the file without "
                    "marks between thousands, or with a fourth decimal");
      }
      for (const Index row : rows) values(row, i) = std::round(1000 * values(row, i));
    }
  }
  return values;
}

std::vector<std::string> CsvTable::text(Index column) const {
  std::vector<std::string> texts;
  csv::Cells cells;
  for (Index row = 0; row < rows(); ++row) {
    split(row, cells);
    texts.push_back(csv::unescape(cells[column]));
  }
  return texts;
}

std::vector<std::string> CsvTable::row_labels() const {
  std::vector<std::string> labels;
  csv::Cells cells;
  for (Index row = 0; head_.has_row_labels && row < rows(); ++row) {
    csv::split_record(text_, rows_[row].offset, head_.separator, cells);
    labels.push_back(csv::unescape(cells[0]));
  }
  return labels;
}

bool CsvTable::holds_text(Index column) const {
  csv::Cells cells;
  bool any = false;
  for (Index row = 0; row < rows(); ++row) {
    split(row, cells);
    if (csv::is_missing(cells[column])) continue;
    if (csv::stands_for_number(cells[column])) return false;
    any = true;
  }
  return any;
}

std::vector<CsvTable::Factor> CsvTable::factors(const std::vector<Index>& columns,
                                                Missing missing) const {
  std::vector<Factor> found(columns.size());
  std::vector<std::unordered_map<std::string, int>> codes(columns.size());
  csv::Cells cells;
  for (Index row = 0; !columns.empty() && row < rows(); ++row) {
    split(row, cells);
    for (std::size_t i = 0; i < columns.size(); ++i) {
      if (csv::is_missing(cells[columns[i]])) {
        if (missing == Missing::refuse) {
          refuse_cell(row, columns[i], "stands for a missing value; rename it if it is a level");
        }
        found[i].codes.push_back(-1);
        continue;
      }
      const auto [entry, is_new] =
          codes[i].try_emplace(csv::unescape(cells[columns[i]]), found[i].levels.size());
      if (is_new) found[i].levels.push_back(entry->first);
      found[i].codes.push_back(entry->second);
    }
  }
  return found;
}

}  // namespace gaussgap
