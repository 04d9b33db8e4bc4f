#pragma once

#include <map>
#include <optional>

#include "formula/formula.hpp"
#include "input/csv.hpp"
#include "input/table.hpp"

namespace gaussgap {

/// A column of a regression's data, or a formula of columns.
struct DataVariable {
  std::string name;
  std::vector<Index> columns;
  std::optional<Formula> formula;
  bool is_factor = false;
};

/// Finds the variables that a regression names in its CSV file, and then reads them all at once.
class DataColumns {
 public:
  /// Reads the keys `data`, `factors` and `missing`.
  explicit DataColumns(const Table& target);

  bool is_column(const std::string& name) const { return table_->find(name).has_value(); }
  /// What `text` names, in `key`.
  DataVariable declare(std::string_view key, const std::string& text, bool may_be_factor = false);

  /// Reads the declared variables, and lets go of the file's text. It keeps the complete rows.
  void read();

  Index rows() const { return std::ssize(kept_); }
  /// The place in the file of each row, counted from 0.
  const std::vector<Index>& kept() const { return kept_; }
  const Names& remarks() const { return remarks_; }
  /// Finite values, of a size whose squares can be summed. `role` is what a message calls them.
  Vector values(const DataVariable& variable, std::string_view role) const;
  /// With sorted levels, each of which some row has.
  const CsvTable::Factor& factor(const DataVariable& variable) const {
    return factors_.at(variable.columns[0]);
  }
  /// "data.csv, line 7 (row 6)".
  std::string place(Index row) const;

 private:
  void keep_complete_rows();

  const Table& target_;
  std::optional<CsvTable> table_;
  std::string source_;
  bool drops_;
  std::set<Index> named_factors_;
  std::set<Index> predicting_factors_;
  std::map<Index, Index> places_;  ///< of each column of numbers, among the cells
  Matrix cells_;
  std::map<Index, CsvTable::Factor> factors_;
  std::vector<Index> kept_;
  std::vector<Index> lines_;
  Names remarks_;
};

}  // namespace gaussgap
