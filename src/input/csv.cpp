#include "input/csv.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <fstream>
#include <numeric>

#include "input/csv_layout.hpp"
#include "input/csv_number.hpp"
#include "parallel/errors.hpp"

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

Layout prepare(std::string& text, const std::string& source) {
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF") || text.starts_with("PK\3\4")) {
    throw InputError("{} is not UTF-8 text; save it as \"CSV UTF-8\"", source);
  }
  normalise(text);
  Layout layout = find_layout(text);
  if (layout.sample.empty()) throw EmptyCsv("{} is empty", source);
  return layout;
}

Index line_at(std::string_view text, std::size_t offset) {
  return 1 + std::ranges::count(text.substr(0, offset), '\n');
}

/// A cell as a message shows it.
std::string excerpt(std::string_view cell) {
  constexpr std::size_t longest = 40;
  std::string shown(cell.substr(0, longest));
  std::ranges::replace_if(
      shown, [](char c) { return c >= 0 && c < ' '; }, '?');
  return cell.size() > longest ? shown + "..." : shown;
}

std::vector<std::string> names_in(const Record& header) {
  std::vector<std::string> names;
  for (std::size_t i = 0; i < filled_width(header.cells); ++i) {
    names.push_back(unescape(header.cells[i]));
  }
  if (names[0].starts_with("# ")) names[0].erase(0, 2);  // as NumPy writes a header
  return names;
}

/// The record with the known column, or else the fullest of those above the first number.
const Record* find_header(const Layout& layout, std::string_view known_column) {
  const std::string known = fold_case(known_column);
  const Record* header = nullptr;
  std::size_t most_names = 0;
  bool above_numbers = true;
  for (const Record& record : layout.sample) {
    if (filled_width(record.cells) < layout.width) continue;
    for (const std::string& name : names_in(record)) {
      if (!known.empty() && fold_case(name) == known) return &record;
    }
    const std::size_t names = record.cells.size() - std::ranges::count(record.cells, "");
    const std::size_t numbers = std::ranges::count_if(record.cells, stands_for_number);
    const bool may_be_header = numbers == 0 || (header == nullptr && numbers < names);
    if (above_numbers && may_be_header && names > most_names) {
      header = &record;
      most_names = names;
    }
    above_numbers &= numbers == 0;
  }
  return header;
}

/// "0,25" above "0,05" is one column with decimal commas rather than two of whole numbers.
const Record* split_decimal_comma(const Layout& layout) {
  if (layout.separator != ',' || layout.width != 2) return nullptr;
  const auto found = std::ranges::find_if(layout.sample, [](const Record& record) {
    const std::string_view last = record.cells.back();
    return last.size() > 1 && last[0] == '0' && last.find_first_not_of("0123456789") == last.npos;
  });
  return found == layout.sample.end() ? nullptr : &*found;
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

CsvTable CsvTable::read(const std::filesystem::path& path, std::string_view known_column) {
  return {csv::read_whole_file(path), path.string(), known_column};
}

CsvTable::CsvTable(std::string text, std::string source, std::string_view known_column)
    : text_(std::move(text)), source_(std::move(source)) {
  csv::Layout layout = csv::prepare(text_, source_);
  const csv::Record* header = csv::find_header(layout, known_column);
  separator_ = layout.separator;
  const csv::Record& first = layout.sample[0];
  if (header == nullptr && separator_ == ',' && layout.width == 2 && first.cells.size() == 1) {
    header = &first;  // of one column with decimal commas
    separator_ = ';';
  }
  if (header == nullptr) {
    throw InputError("{} has no header; put a line with the name of every column above line {}",
                     source_, csv::line_at(text_, first.offset));
  }
  names_ = csv::names_in(*header);
  index_rows({header->end, csv::line_at(text_, header->end)}, header->cells.size());
  if (rows_.empty()) throw InputError("{} has a header but no rows", source_);
}

void CsvTable::index_rows(Row first, std::size_t cell_count) {
  const std::string_view text = text_;
  std::size_t first_count = 0;  // rows may all end in a separator that the header lacks
  csv::Cells cells;
  for (Row next = first; next.offset < text.size();) {
    const Row row = next;
    const std::string_view line =
        text.substr(row.offset, text.find('\n', row.offset) + 1 - row.offset);
    const bool plain = line[0] >= '-' && line[0] <= '9' && line.find('"') == line.npos &&
                       std::size_t(std::ranges::count(line, separator_)) + 1 == cell_count;
    if (plain && separator_ != ' ' && !rows_.empty()) {
      next = {row.offset + line.size(), row.line + 1};
      rows_.push_back(row);
      continue;
    }
    next.offset = csv::split_record(text, row.offset, separator_, cells);
    next.line += std::ranges::count(text.substr(row.offset, next.offset - row.offset), '\n');
    const std::size_t filled = csv::filled_width(cells);
    if (filled == 0 || (line.starts_with("# ") && cells.size() != cell_count)) continue;
    if (rows_.empty()) first_count = cells.size();
    const bool padded = filled <= names_.size() && names_.size() <= cells.size() &&
                        (cells.size() == first_count || cells.size() == names_.size());
    if (!padded && (cells.size() != cell_count || (!has_header_ && filled > names_.size()))) {
      throw InputError(
          "{}, line {}: \"{}\" has {} cells but {} has {}; give every row one cell a column, and "
          "quote a cell that holds the separator",
          source_, row.line, csv::excerpt(line.substr(0, line.size() - 1)), cells.size(),
          has_header_ ? "the header" : "the first row", names_.size());
    }
    rows_.push_back(row);
  }
}

std::optional<Index> CsvTable::find(std::string_view name) const {
  for (const bool exact : {true, false}) {
    const std::string wanted = exact ? std::string(name) : csv::fold_case(name);
    std::optional<Index> found;
    for (Index i = 0; i < std::ssize(names_); ++i) {
      if ((exact ? names_[i] : csv::fold_case(names_[i])) != wanted) continue;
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
  for (const std::string& own : names_) {
    list += fmt::format("{}\"{}\"", list.empty() ? "" : ", ", csv::excerpt(own));
  }
  throw InputError("{} has no column \"{}\"; its columns are {}", source_, name, list);
}

Matrix CsvTable::numbers(const std::vector<Index>& columns) const {
  csv::Cells cells;
  const auto fault = [&](Index row, Index column, std::string_view what) {
    csv::split_record(text_, rows_[row].offset, separator_, cells);
    const std::string place = fmt::format(
        "{}, line {} (row {}), column {}", source_, line(row), row + 1,
        names_[column].empty() ? std::to_string(column + 1) : '"' + names_[column] + '"');
    return cells[column].empty()
               ? InputError("{}: the value is missing; fill it in or remove the row", place)
               : InputError("{}: \"{}\" {}", place, csv::excerpt(cells[column]), what);
  };

  Matrix values(rows(), std::ssize(columns));
  std::vector<csv::ColumnReader> readers(columns.size());
  csv::Notation file;
  for (Index row = 0; row < rows(); ++row) {
    csv::split_record(text_, rows_[row].offset, separator_, cells);
    for (Index i = 0; i < values.cols(); ++i) {
      const char* const wrong = readers[i].read(cells[columns[i]], row, values(row, i));
      if (wrong != nullptr) throw fault(row, columns[i], wrong);
    }
    constexpr Index rows_that_show_notation = 200;
    for (std::size_t i = 0; row < rows_that_show_notation && i < cells.size(); ++i) {
      if (const auto number = csv::parse_number(cells[i])) file.add(*number);
    }
  }

  for (Index i = 0; i < values.cols(); ++i) {
    for (const char mark : {'.', ','}) {
      const auto& rows = mark == '.' ? readers[i].ambiguous_points : readers[i].ambiguous_commas;
      const csv::MarkMeaning meaning = csv::meaning_of(mark, readers[i].notation, file, separator_);
      if (rows.empty() || meaning == csv::MarkMeaning::decimal) continue;
      if (meaning == csv::MarkMeaning::unknown) {
        throw fault(rows[0], columns[i],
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
  for (const Row& row : rows_) {
    csv::split_record(text_, row.offset, separator_, cells);
    texts.push_back(csv::unescape(cells[column]));
  }
  return texts;
}

Matrix read_csv_matrix(const std::filesystem::path& path) {
  return parse_csv_matrix(csv::read_whole_file(path), path.string());
}

Matrix parse_csv_matrix(std::string text, std::string source) {
  CsvTable table;
  table.text_ = std::move(text);
  table.source_ = std::move(source);
  table.has_header_ = false;
  const csv::Layout layout = csv::prepare(table.text_, table.source_);
  table.separator_ = layout.separator;
  if (const csv::Record* record = csv::split_decimal_comma(layout)) {
    throw InputError(
        "{}, line {}: \"{},{}\" may be one number or two; use decimal points, or separate two "
        "columns by semicolons",
        table.source_, csv::line_at(table.text_, record->offset), csv::excerpt(record->cells[0]),
        csv::excerpt(record->cells.back()));
  }
  // A row of numbers with one bad cell must not pass for a title.
  const auto first = std::ranges::find_if(layout.sample, [&](const csv::Record& record) {
    const bool wide = csv::filled_width(record.cells) >= layout.width;
    return !record.cells[0].starts_with("# ") &&
           (wide ? std::ranges::any_of(record.cells, csv::stands_for_number)
                 : record.cells[0].empty() || csv::stands_for_number(record.cells[0]));
  });
  if (first == layout.sample.end()) {
    if (layout.sample.size() == 1) throw EmptyCsv("{} holds no numbers", table.source_);
    throw InputError("{} holds no numbers", table.source_);
  }
  table.names_.resize(
      std::max(csv::filled_width(first->cells), std::min(layout.width, first->cells.size())));
  table.index_rows({first->offset, csv::line_at(table.text_, first->offset)}, first->cells.size());
  std::vector<Index> columns(table.names_.size());
  std::iota(columns.begin(), columns.end(), 0);
  return table.numbers(columns);
}

}  // namespace gaussgap
