#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/errors.hpp"
#include "input/csv_layout.hpp"
#include "numerics/algebra/linear_algebra.hpp"

// CSV as people save it; docs/reference/csv.md lists the forms. Everything here is local to a rank,
// and every fault is an InputError that names the file and the line.
namespace gaussgap {

/// The file is empty, or holds a lone header.
class EmptyCsv : public InputError {
 public:
  using InputError::InputError;
};

/// A cell in use is empty, or holds a sign such as NA.
class MissingCell : public InputError {
 public:
  using InputError::InputError;
};

/// A table, less its unnamed row labels and its rows of totals. Cells are read on demand, so unused
/// columns may hold anything.
class CsvTable {
 public:
  enum class Header { required, optional };
  enum class Missing { refuse, as_nan };

  /// A `known_column` tells the header from titles above it that look like one.
  static CsvTable read(const std::filesystem::path& path, std::string_view known_column = {},
                       Header header = Header::required);
  /// `source` names the text in messages.
  CsvTable(std::string text, std::string source, std::string_view known_column = {},
           Header header = Header::required);

  const std::string& source() const { return source_; }
  bool has_header() const { return head_.has_header; }
  /// As the header spells them. A name may be empty, and without a header all are.
  const std::vector<std::string>& names() const { return head_.names; }
  /// At least one.
  Index rows() const { return static_cast<Index>(rows_.size()); }
  /// The line of the file, from 1, where a row starts.
  Index line(Index row) const { return rows_[row].line; }

  /// The column of this name, in this letter case if there is one and otherwise in any.
  std::optional<Index> find(std::string_view name) const;
  /// Like find(), but a missing column is an error that lists the columns.
  Index column(std::string_view name) const;

  /// rows() x columns.size() finite numbers. Ask for all at once: each call passes over the text.
  Matrix numbers(const std::vector<Index>& columns, Missing missing = Missing::refuse) const;
  /// A column's cells, without their quotes and the spaces around them.
  std::vector<std::string> text(Index column) const;
  /// The unnamed labels of the rows; empty if there are none.
  std::vector<std::string> row_labels() const;
  /// Whether a column has some text, and no number.
  bool holds_text(Index column) const;

  struct Factor {
    std::vector<std::string> levels;  ///< in the order in which they appear
    std::vector<int> codes;           ///< each row's level, or -1 if it is missing
  };
  /// The distinct texts of each of these columns, in one pass.
  std::vector<Factor> factors(const std::vector<Index>& columns, Missing missing) const;

  /// The table as an array, less a first column that can only hold labels.
  Matrix array() const;

 private:
  struct Row {
    std::size_t offset;
    Index line;
  };

  void index_rows();
  void drop_if_total(Index row);
  void split(Index row, csv::Cells& cells) const;
  std::string_view line_text(std::size_t offset) const {
    return std::string_view(text_).substr(offset, text_.find('\n', offset) - offset);
  }
  /// Throws MissingCell if the cell is missing.
  [[noreturn]] void refuse_cell(Index row, Index column, std::string_view what) const;
  Matrix values_of(const std::vector<Index>& columns, Missing missing) const;

  std::string text_;
  std::string source_;
  csv::Head head_;
  std::vector<Row> rows_;
};

}  // namespace gaussgap
