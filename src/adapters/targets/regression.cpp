#include "adapters/targets/regression.hpp"

#include <algorithm>
#include <cmath>

#include "formula/formula.hpp"
#include "input/csv.hpp"

namespace gaussgap {
namespace {

/// Squares of larger values, summed over the rows, could overflow.
constexpr double largest_value = 1e100;

/// A column, or a formula of columns.
struct Predictor {
  std::string name;
  std::vector<Index> columns;
  std::optional<Formula> formula;
};

Predictor parse_predictor(const std::string& text, const CsvTable& data) {
  if (const std::optional<Index> column = data.find(text)) return {text, {*column}, {}};
  Predictor predictor{text, {}, {}};
  const std::vector<std::string> variables = names_in_formula(text);
  for (const std::string& variable : variables) predictor.columns.push_back(data.column(variable));
  predictor.formula.emplace(text, Symbols{variables});
  return predictor;
}

std::vector<Predictor> read_predictors(const Table& target, const CsvTable& data, Index response) {
  std::vector<Predictor> predictors;
  for (const std::string& text : target.texts("predictors")) {
    try {
      predictors.push_back(parse_predictor(text, data));
    } catch (const InputError& error) {
      throw target.error("predictors",
                         fmt::format("has \"{}\", which is neither a column nor a formula of "
                                     "columns: {}",
                                     text, error.what()));
    }
    if (std::ranges::count(predictors.back().columns, response) > 0) {
      throw target.error("predictors", fmt::format("has \"{}\", which uses the response", text));
    }
  }
  return predictors;
}

void check_responses(const Family& family, const Vector& responses, const CsvTable& data,
                     Index column) {
  for (Index row = 0; row < responses.size(); ++row) {
    const double y = responses[row];
    if (y >= 0 && y <= family.most_response && y == std::floor(y)) continue;
    throw InputError("{}, line {} (row {}), column \"{}\": the response is {}, but must be {}",
                     data.source(), data.line(row), row + 1, data.names()[column], y,
                     family.responses);
  }
}

void check_predictor(const Predictor& predictor, const Vector& values, const CsvTable& data) {
  for (Index row = 0; row < values.size(); ++row) {
    if (std::abs(values[row]) <= largest_value) continue;
    throw InputError("{}, line {} (row {}): the predictor \"{}\" is {} there, which is {}",
                     data.source(), data.line(row), row + 1, predictor.name, values[row],
                     std::isfinite(values[row]) ? "too large; rescale it" : "not finite");
  }
}

/// Turns the `cells` of the columns into the design in place, so that one large matrix serves.
/// Column `first + k` already holds predictor k if that is a plain column.
void evaluate_formulas(const std::vector<Predictor>& predictors, const std::vector<Index>& columns,
                       Index first, Matrix& cells) {
  const Index input = first + std::ssize(predictors);
  for (std::size_t k = 0; k < predictors.size(); ++k) {
    if (!predictors[k].formula) continue;
    Matrix inputs(cells.rows(), std::ssize(predictors[k].columns));
    for (Index j = 0; j < inputs.cols(); ++j) {
      const auto found =
          std::find(columns.begin() + input, columns.end(), predictors[k].columns[j]);
      inputs.col(j) = cells.col(found - columns.begin());
    }
    cells.col(first + Index(k)) = (*predictors[k].formula)(inputs);
  }
}

struct DataModel {
  Matrix design;
  Vector responses;
  std::vector<std::string> names;
};

DataModel read_model(const Family& family, const Table& target) {
  const std::string response_name = target.text("response");
  const CsvTable data = CsvTable::read(target.file("data"), response_name);
  const Index response = data.column(response_name);
  const std::vector<Predictor> predictors = read_predictors(target, data, response);
  const Index intercepts = target.flag("intercept") ? 1 : 0;
  const Index size = intercepts + std::ssize(predictors);
  if (size < 1 || size > most_coefficients) {
    throw target.error("predictors", fmt::format("gives {} coefficients, but a model has 1 to {}",
                                                 size, most_coefficients));
  }

  // One column for each coefficient, where the response holds the place of those to be computed,
  // then the formulas' inputs, and the response last.
  DataModel model{{}, {}, std::vector<std::string>(intercepts, "intercept")};
  std::vector<Index> columns(intercepts, response);
  std::set<Index> inputs;
  for (const Predictor& predictor : predictors) {
    model.names.push_back(predictor.name);
    columns.push_back(predictor.formula ? response : predictor.columns[0]);
    if (predictor.formula) inputs.insert(predictor.columns.begin(), predictor.columns.end());
  }
  columns.insert(columns.end(), inputs.begin(), inputs.end());
  columns.push_back(response);

  model.design = data.numbers(columns);
  model.responses = model.design.rightCols(1);
  check_responses(family, model.responses, data, response);
  evaluate_formulas(predictors, columns, intercepts, model.design);
  model.design.leftCols(intercepts).setOnes();
  model.design.conservativeResize(Eigen::NoChange, size);
  for (Index k = intercepts; k < size; ++k) {
    check_predictor(predictors[k - intercepts], model.design.col(k), data);
  }
  return model;
}

}  // namespace

std::shared_ptr<const Dynamics> read_regression(const RowLoss& loss, const Table& target,
                                                double beta) {
  const double prior_sd = target.real("prior_sd");
  if (std::isfinite(prior_sd) && (prior_sd < 1 / largest_value || prior_sd > largest_value)) {
    throw target.error("prior_sd", "must lie between 1e-100 and 1e100, or be inf");
  }
  DataModel model = read_model(loss.family(), target);
  try {
    return std::make_shared<Langevin>(
        std::make_shared<Regression>(loss, std::move(model.design), std::move(model.responses),
                                     1 / (prior_sd * prior_sd), std::move(model.names)),
        beta);
  } catch (const InputError& error) {
    throw target.error("prior_sd", fmt::format("is inf, but {}", error.what()));
  }
}

Keys regression_keys(const RowLoss& loss) {
  return {
      Key{"data", "file", "CSV with a header"}.required(),
      Key{"response", "text", fmt::format("Its column, which holds {}", loss.family().responses)}
          .required(),
      Key{"predictors", "formulas", "Columns, or formulas of them; the list may be empty"}
          .required(),
      Key::flag("intercept", true, "Adds a first coefficient, named `intercept`"),
      Key::real("prior_sd", {0, HUGE_VAL, false, true},
                "Of every coefficient, the intercept too; nothing is standardised. `inf` is flat")
          .required()};
}

}  // namespace gaussgap
