#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gaussian/linear_algebra.hpp"
#include "parallel/errors.hpp"

// CSV as people save it; docs/csv.md lists the forms. Everything here is local to a rank, and
// every fault is an InputError that names the file and the line.
namespace gaussgap {

/// The file is empty or, where a matrix is read, holds a lone header.
class EmptyCsv : public InputError {
 public:
  using InputError::InputError;
};

/// A table with a header. Cells are read on demand, so unused columns may hold anything.
class CsvTable {
 public:
  /// A `known_column` tells the header from titles above it that look like one.
  static CsvTable read(const std::filesystem::path& path, std::string_view known_column = {});
  /// `source` names the text in messages.
  CsvTable(std::string text, std::string source, std::string_view known_column = {});

  const std::string& source() const { return source_; }
  /// As the header spells them. A name may be empty, as that of a column of row numbers often is.
  const std::vector<std::string>& names() const { return names_; }
  /// At least one.
  Index rows() const { return static_cast<Index>(rows_.size()); }
  /// The line of the file, from 1, where a row starts.
  Index line(Index row) const { return rows_[row].line; }

  /// The column of this name, in this letter case if there is one and otherwise in any.
  std::optional<Index> find(std::string_view name) const;
  /// Like find(), but a missing column is an error that lists the columns.
  Index column(std::string_view name) const;

  /// rows() x columns.size() finite numbers. Ask for all at once: each call passes over the text.
  Matrix numbers(const std::vector<Index>& columns) const;
  /// A column's cells, without their quotes and the spaces around them.
  std::vector<std::string> text(Index column) const;

 private:
  friend Matrix parse_csv_matrix(std::string text, std::string source);

  struct Row {
    std::size_t offset;
    Index line;
  };

  CsvTable() = default;
  void index_rows(Row first, std::size_t cell_count);

  std::string text_;
  std::string source_;
  char separator_ = ',';
  bool has_header_ = true;
  std::vector<std::string> names_;
  std::vector<Row> rows_;
};

/// A file of finite numbers, one row a line. Lines of text above them are passed over.
Matrix read_csv_matrix(const std::filesystem::path& path);
Matrix parse_csv_matrix(std::string text, std::string source);

}  // namespace gaussgap
