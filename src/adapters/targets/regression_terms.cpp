#include "adapters/targets/regression_terms.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "target/regression/data_model.hpp"

namespace gaussgap {
namespace {

/// The pieces between the marks that lie outside backquotes, without the spaces around them.
Names pieces_between(const std::string& text, char mark) {
  Names pieces(1);
  bool quoted = false;
  for (const char letter : text) {
    quoted = quoted != (letter == '`');
    if (letter == mark && !quoted) {
      pieces.emplace_back();
    } else if (letter != ' ' || !pieces.back().empty()) {
      pieces.back() += letter;
    }
  }
  for (std::string& piece : pieces) piece.erase(piece.find_last_not_of(' ') + 1);
  return pieces;
}

/// The same for two spellings of one column.
std::string identity_of(const DataVariable& variable) {
  return variable.formula ? "=" + variable.name : std::to_string(variable.columns[0]);
}

std::set<std::string> identities_of(const std::vector<DataVariable>& variables) {
  std::set<std::string> identities;
  for (const DataVariable& variable : variables) identities.insert(identity_of(variable));
  return identities;
}

/// Multiplies each of a term's columns so far by each column of one more variable. The earlier
/// variables vary the faster.
void cross_with(const DataVariable& variable, int first_level, const DataColumns& columns,
                MatrixOut values, Names& names) {
  const Index count = std::ssize(names);
  const std::string joint = names[0].empty() ? "" : ":";
  if (!variable.is_factor) {
    values.leftCols(count).array().colwise() *= columns.values(variable, "predictor").array();
    for (std::string& name : names) name += joint + variable.name;
    return;
  }
  const CsvTable::Factor& factor = columns.factor(variable);
  const Eigen::Map<const Eigen::ArrayXi> codes(factor.codes.data(), columns.rows());
  const Index levels = std::ssize(factor.levels) - first_level;
  names.resize(count * levels);
  for (Index k = count * levels - 1; k >= 0; --k) {
    const auto level = static_cast<int>(first_level + k / count);
    values.col(k) = (codes == level).select(values.col(k % count).array(), 0);
    names[k] = names[k % count] + joint + variable.name + factor.levels[level];
  }
}

}  // namespace

DesignTerms::DesignTerms(const Table& target, const DataVariable& response, DataColumns& columns)
    : target_(target), intercept_(target.flag("intercept")) {
  const Names texts = target.texts("predictors");
  if (std::ssize(texts) > most_coefficients) {
    throw target.error("predictors", fmt::format("has {} entries, but a model has 1 to {} "
                                                 "coefficients",
                                                 texts.size(), most_coefficients));
  }
  for (const std::string& text : texts) {
    Term& term = terms_.emplace_back();
    term.text = text;
    for (const std::string& part :
         columns.is_column(text) ? Names{text} : pieces_between(text, ':')) {
      const DataVariable& variable =
          term.variables.emplace_back(columns.declare("predictors", part, true));
      if (response.columns.size() == 1 &&
          std::ranges::count(variable.columns, response.columns[0])) {
        throw target.error("predictors", fmt::format("has \"{}\", which uses the response", text));
      }
    }
    if (identities_of(term.variables).size() < term.variables.size()) {
      throw target.error("predictors",
                         fmt::format("has \"{}\", which names a variable twice; a square is "
                                     "written x^2",
                                     text));
    }
  }
  remark_on_products(columns);
}

void DesignTerms::remark_on_products(DataColumns& columns) {
  std::set<Index> used_alone;
  for (const Term& term : terms_) {
    const std::vector<Index>& used = term.variables[0].columns;
    if (term.variables.size() == 1 && used.size() == 1) used_alone.insert(used[0]);
  }
  for (const Term& term : terms_) {
    const DataVariable& variable = term.variables[0];
    const Names factors = pieces_between(term.text, '*');
    const bool is_product =
        term.variables.size() == 1 && variable.columns.size() > 1 &&
        std::ranges::all_of(factors, [&](const std::string& factor) {
          return columns.is_column(factor) || (factor.starts_with('`') && factor.ends_with('`') &&
                                               std::ranges::count(factor, '`') == 2);
        });
    const auto has_main_effect = [&](Index column) { return used_alone.contains(column); };
    if (!is_product || std::ranges::all_of(variable.columns, has_main_effect)) continue;
    remarks_.push_back(fmt::format(
        "The predictor \"{}\" is the product alone. Unlike in R, it brings no main effects; for "
        "those, list \"{}\" too.",
        term.text, fmt::join(factors, "\" and \"")));
  }
}

// A factor loses its first level where the rest of its term is in the model, since the sum of all
// its indicators would repeat that. With no intercept, the first factor by itself takes the place
// of one.
std::vector<std::vector<int>> DesignTerms::first_levels() const {
  std::set<std::set<std::string>> present;
  for (const Term& term : terms_) present.insert(identities_of(term.variables));
  if (intercept_) present.emplace();
  std::vector<std::vector<int>> firsts;
  for (const Term& term : terms_) {
    firsts.emplace_back();
    for (const DataVariable& variable : term.variables) {
      std::set<std::string> rest = identities_of(term.variables);
      rest.erase(identity_of(variable));
      firsts.back().push_back(present.contains(rest) ? 1 : 0);
      if (variable.is_factor && rest.empty()) present.emplace();
    }
  }
  return firsts;
}

Design DesignTerms::design(const DataColumns& columns) const {
  const std::vector<std::vector<int>> firsts = first_levels();
  double size = intercept_ ? 1 : 0;
  for (std::size_t t = 0; t < terms_.size(); ++t) {
    double width = 1;
    for (std::size_t v = 0; v < firsts[t].size(); ++v) {
      const DataVariable& variable = terms_[t].variables[v];
      if (variable.is_factor)
        width *= double(columns.factor(variable).levels.size()) - firsts[t][v];
    }
    size += width;
  }
  if (size < 1 || size > most_coefficients) {
    throw target_.error(
        "predictors",
        fmt::format("gives {} coefficients, but a model has 1 to {}{}{}", size, most_coefficients,
                    columns.remarks().empty() ? "" : ". ", fmt::join(columns.remarks(), " ")));
  }

  Design design{Matrix::Ones(columns.rows(), static_cast<Index>(size)), {}, {}};
  if (intercept_) design.names = design.terms = {"intercept"};
  for (std::size_t t = 0; t < terms_.size(); ++t) {
    auto values = design.values.rightCols(design.values.cols() - std::ssize(design.names));
    Names names(1);
    for (std::size_t v = 0; v < firsts[t].size(); ++v) {
      cross_with(terms_[t].variables[v], firsts[t][v], columns, values, names);
    }
    constexpr double largest_product = 1e100;
    if (!(values.leftCols(std::ssize(names)).array().abs() <= largest_product).all()) {
      throw target_.error(
          "predictors", fmt::format("has \"{}\", which is too large; rescale it", terms_[t].text));
    }
    design.names.insert(design.names.end(), names.begin(), names.end());
    design.terms.resize(design.names.size(), terms_[t].text);
  }
  return design;
}

}  // namespace gaussgap
