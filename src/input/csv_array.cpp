// A table as an array of masses, among which no label may pass for one.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "input/csv.hpp"
#include "input/csv_number.hpp"

namespace gaussgap {
namespace {

/// How far a row or column strays from equal steps, as a share of its rise.
double unevenness(const Vector& line) {
  const double last = line[line.size() - 1];
  const double strays =
      (line - Vector::LinSpaced(line.size(), line[0], last)).cwiseAbs().maxCoeff();
  return strays == 0 ? 0 : strays / std::abs(last - line[0]);
}

/// Whether the first row or column, written as `cells`, counts or rises evenly while the next is of
/// another kind.
bool may_be_labels(const csv::Cells& cells, const Vector& line, const Vector& next,
                   bool under_header) {
  constexpr double rounded = 1e-3;
  constexpr double plainly_uneven = 0.05;
  const bool uneven = unevenness(next) > plainly_uneven;
  const bool fractions = (next.array() != next.array().floor()).any();
  // Masses are often typed as 1, 2, 3 or 0.1, 0.2, 0.3, 0.4, and so short a run shows little.
  const Index longest_count = (line[0] == 0 ? 2 : 3) - (fractions ? 1 : 0);
  if (csv::are_counting(cells)) return line.size() > longest_count && (fractions || uneven);
  return line.size() > (under_header || line[0] == 0 ? 3 : 4) && line[0] != line[1] &&
         unevenness(line) < rounded && uneven;
}

}  // namespace

Matrix CsvTable::array() const {
  const auto is_one_number = [&](const Row& row) {
    return csv::parse_number(line_text(row.offset)).has_value();
  };
  if (head_.separator == ',' && names().size() == 2 && !has_header() &&
      std::ranges::all_of(rows_, is_one_number)) {
    throw InputError(
        "{}, line {}: \"{}\" may be one number with a decimal comma, or two; use decimal points, "
        "or separate two columns by semicolons",
        source_, line(0), line_text(rows_[0].offset));
  }
  const std::vector<std::string> first_column = text(0);
  const bool labelled = names().size() > 1 && (rows() > 1 || has_header()) &&
                        std::ranges::none_of(first_column, csv::stands_for_number);
  std::vector<Index> columns(names().size() - (labelled ? 1 : 0));
  std::iota(columns.begin(), columns.end(), labelled ? 1 : 0);
  if (columns.size() > 1 && csv::is_total_label(names().back())) columns.pop_back();
  Matrix values = values_of(columns, Missing::refuse);
  if (values.rows() == 1 || values.cols() == 1) return values;

  csv::Cells first_row;
  split(0, first_row);
  first_row.resize(names().size());
  const bool row = !has_header() && may_be_labels(first_row, values.row(0), values.row(1), false);
  const bool column = !labelled && !head_.has_row_labels &&
                      may_be_labels({first_column.begin(), first_column.end()}, values.col(0),
                                    values.col(1), has_header());
  if (!row && !column) return values;
  throw InputError(
      "{}, line {}: the first {} runs {}, {}, ..., so it may hold labels; save the array without "
      "row and column labels, or as .npy if these are masses",
      source_, line(0), row ? "row" : "column", values(0, 0), row ? values(0, 1) : values(1, 0));
}

}  // namespace gaussgap
