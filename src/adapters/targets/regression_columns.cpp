#include "adapters/targets/regression_columns.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <tuple>

#include "input/csv_number.hpp"
#include "input/unicode.hpp"

namespace gaussgap {
namespace {

/// Squares of larger values, summed over the rows, could overflow.
constexpr double largest_data_value = 1e100;

/// Numbers rise, and each is one level however it is written. Other levels go by the alphabet, with
/// a small letter just before its capital.
CsvTable::Factor with_sorted_levels(const CsvTable::Factor& factor,
                                    const std::vector<Index>& rows) {
  std::vector<bool> used(factor.levels.size());
  for (const Index row : rows) used[factor.codes[row]] = true;
  const bool numbers = std::ranges::all_of(
      factor.levels, [](const std::string& level) { return csv::parse_number(level).has_value(); });
  struct Level {
    double value;
    std::string folded;
    std::string name;
    std::size_t code;
  };
  std::vector<Level> levels;
  for (std::size_t code = 0; code < used.size(); ++code) {
    if (!used[code]) continue;
    const std::string& text = factor.levels[code];
    const double value = numbers ? csv::parse_number(text).value().value : 0;
    const bool word = !numbers || std::isalpha(static_cast<unsigned char>(text[0])) != 0;
    levels.push_back(
        {value, fold_case(text), word ? composed(text) : fmt::format("{}", value), code});
  }
  std::ranges::sort(levels, [](const Level& first, const Level& second) {
    return std::tie(first.value, first.folded, second.name) <
           std::tie(second.value, second.folded, first.name);
  });

  CsvTable::Factor sorted;
  std::vector<int> codes(used.size());
  for (std::size_t k = 0; k < levels.size(); ++k) {
    const bool repeated = k > 0 && (numbers ? levels[k].value == levels[k - 1].value
                                            : levels[k].name == levels[k - 1].name);
    if (!repeated) sorted.levels.push_back(levels[k].name);
    codes[levels[k].code] = static_cast<int>(sorted.levels.size()) - 1;
  }
  for (const Index row : rows) sorted.codes.push_back(codes[factor.codes[row]]);
  return sorted;
}

/// Two levels that differ only in letter case, spaces, a last full stop or the width of a letter.
std::optional<std::pair<std::string, std::string>> look_alikes(const Names& levels) {
  std::map<std::string, std::string> by_look;
  for (const std::string& level : levels) {
    std::string look = fold_case(level);
    std::erase(look, ' ');
    if (look.ends_with('.')) look.pop_back();
    const auto [entry, is_new] = by_look.emplace(look, level);
    if (!is_new) return std::pair{entry->second, level};
  }
  return std::nullopt;
}

}  // namespace

DataColumns::DataColumns(const Table& target)
    : target_(target),
      table_(CsvTable::read(target.file("data"), target.text("response"))),
      source_(table_->source()),
      drops_(target.has("missing") && target.choice("missing") == 1) {
  if (!target.has("factors")) return;
  for (const std::string& name : target.texts("factors")) {
    try {
      named_factors_.insert(table_->column(name));
    } catch (const InputError& error) {
      throw target.error("factors", fmt::format("must name columns: {}", error.what()));
    }
  }
}

DataVariable DataColumns::declare(std::string_view key, const std::string& text,
                                  bool may_be_factor) {
  DataVariable variable{text, {}, {}};
  try {
    const Names names = is_column(text) ? Names{text} : names_in_formula(text);
    for (const std::string& name : names) variable.columns.push_back(table_->column(name));
    if (!is_column(text) && (names.size() != 1 || text != '`' + names[0] + '`')) {
      variable.formula.emplace(text, Symbols{names});
    }
  } catch (const InputError& error) {
    throw target_.error(key, fmt::format("has \"{}\", which is neither a column nor a formula of "
                                         "columns: {}",
                                         text, error.what()));
  }
  for (const Index column : variable.columns) {
    if (!may_be_factor || !(named_factors_.contains(column) || table_->holds_text(column))) {
      places_.try_emplace(column, std::ssize(places_));
      continue;
    }
    if (variable.formula) {
      throw target_.error(
          key, fmt::format("has \"{}\", but \"{}\" is a factor, which no formula can use; for an "
                           "interaction, list the main effects and \"a:b\"",
                           text, table_->names()[column]));
    }
    variable.is_factor = true;
    factors_[column];
    if (key == "predictors") predicting_factors_.insert(column);
  }
  return variable;
}

void DataColumns::read() {
  std::vector<Index> of_numbers(places_.size());
  for (const auto& [column, place] : places_) of_numbers[place] = column;
  std::vector<Index> of_factors;
  for (const auto& [column, factor] : factors_) of_factors.push_back(column);
  const auto missing = drops_ ? CsvTable::Missing::as_nan : CsvTable::Missing::refuse;
  try {
    cells_ = table_->numbers(of_numbers, missing);
    std::vector<CsvTable::Factor> found = table_->factors(of_factors, missing);
    for (std::size_t k = 0; k < found.size(); ++k) factors_[of_factors[k]] = std::move(found[k]);
  } catch (const MissingCell& error) {
    throw InputError("{}, or set `missing = \"drop\"` in [target]", error.what());
  }
  keep_complete_rows();
  for (auto& [column, factor] : factors_) {
    factor = with_sorted_levels(factor, kept_);
    if (!predicting_factors_.contains(column)) continue;
    const std::string& name = table_->names()[column];
    if (factor.levels.size() < 2) {
      throw target_.error("predictors", fmt::format("has the factor \"{}\", whose only level is "
                                                    "\"{}\"; leave it out",
                                                    name, factor.levels[0]));
    }
    remarks_.push_back(
        fmt::format(R"("{}" is a factor with {} levels, of which "{}" is the first.)", name,
                    factor.levels.size(), factor.levels[0]));
    if (const auto alike = look_alikes(factor.levels)) {
      remarks_.push_back(fmt::format(
          R"(Its levels "{}" and "{}" look alike but are kept apart; if they are one, spell them alike.)",
          alike->first, alike->second));
    }
  }
  table_.reset();
}

void DataColumns::keep_complete_rows() {
  std::vector<bool> complete(table_->rows(), true);
  for (Index j = 0; drops_ && j < cells_.cols(); ++j) {
    for (Index row = 0; row < cells_.rows(); ++row) {
      if (std::isnan(cells_(row, j))) complete[row] = false;
    }
  }
  for (Index row = 0; row < table_->rows(); ++row) {
    const auto lacks = [&](const auto& entry) { return entry.second.codes[row] < 0; };
    if (!complete[row] || std::ranges::any_of(factors_, lacks)) continue;
    kept_.push_back(row);
    lines_.push_back(table_->line(row));
  }
  if (kept_.empty()) throw InputError("{}: every row has a missing value", source_);
  if (const Index dropped = table_->rows() - rows(); dropped > 0) {
    cells_ = cells_(kept_, Eigen::indexing::all).eval();
    remarks_.push_back(fmt::format("Dropped {} of {} rows for missing values, which leaves {}.",
                                   dropped, table_->rows(), rows()));
  }
}

Vector DataColumns::values(const DataVariable& variable, std::string_view role) const {
  Matrix inputs(rows(), std::ssize(variable.columns));
  for (Index j = 0; j < inputs.cols(); ++j) {
    inputs.col(j) = cells_.col(places_.at(variable.columns[j]));
  }
  Vector values = variable.formula ? (*variable.formula)(inputs) : Vector(inputs);
  for (Index row = 0; row < values.size(); ++row) {
    if (std::abs(values[row]) <= largest_data_value) continue;
    throw InputError("{}: the {} \"{}\" is {} there, which is {}", place(row), role, variable.name,
                     values[row],
                     std::isfinite(values[row]) ? "too large; rescale it" : "not finite");
  }
  return values;
}

std::string DataColumns::place(Index row) const {
  return fmt::format("{}, line {} (row {})", source_, lines_[row], kept_[row] + 1);
}

}  // namespace gaussgap
