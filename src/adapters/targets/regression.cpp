#include "adapters/targets/regression.hpp"

#include <fmt/ranges.h>

#include <cmath>

#include "adapters/targets/regression_priors.hpp"
#include "target/regression/unknown_noise.hpp"

namespace gaussgap {
namespace {

/// Whole numbers beyond this are not all doubles.
constexpr double largest_count = 0x1p53;
constexpr double largest_weight = 1e30;

/// A key that gives each row a number: a variable, or the same for all.
class RowNumbers {
 public:
  RowNumbers(const Table& target, const char* key, double absent, DataColumns& columns)
      : key_(key), constant_(absent) {
    if (!target.has(key)) return;
    if (target.value(key).is_number()) {
      constant_ = target.real(key);
    } else {
      variable_ = columns.declare(key, target.text(key));
    }
  }

  Vector values(const DataColumns& columns) const {
    return variable_ ? columns.values(*variable_, key_)
                     : Vector(Vector::Constant(columns.rows(), constant_));
  }

 private:
  const char* key_;
  double constant_;
  std::optional<DataVariable> variable_;
};

bool is_count(double value, double most) {
  return value >= 0 && value <= most && value == std::floor(value);
}

/// As in R, the second of two levels is the success.
Vector successes_among(const CsvTable::Factor& factor, const Table& target, Names& remarks) {
  const Names& levels = factor.levels;
  if (levels.size() != 2) {
    constexpr std::size_t most_shown = 5;
    throw target.error(
        "response",
        fmt::format(
            "must hold 0 and 1, or two different words, but has {}: \"{}\"{}", levels.size(),
            fmt::join(std::span(levels).first(std::min(levels.size(), most_shown)), "\", \""),
            levels.size() > most_shown ? ", ..." : ""));
  }
  remarks.push_back(fmt::format(R"(The response "{}" counts as a success, and "{}" as a failure.)",
                                levels[1], levels[0]));
  return Eigen::Map<const Eigen::VectorXi>(factor.codes.data(), std::ssize(factor.codes))
      .cast<double>();
}

std::string responses_in_words(Responses responses) {
  if (responses == Responses::successes) return "0 or 1, or with `trials` the number of successes";
  return responses == Responses::counts ? "a count: 0, 1, 2, ..." : "any number";
}

}  // namespace

Keys regression_keys(Responses responses) {
  const std::string per_row = "formula or real";
  Keys keys{Key{"data", "file", "CSV with a header"}.required(),
            Key{"response", "formula",
                "A column, or a formula of columns, which holds " + responses_in_words(responses)}
                .required(),
            Key{"predictors", "formulas",
                "Columns, formulas of them, or interactions such as `\"a:b\"`; a column with no "
                "numbers is a factor. The list may be empty"}
                .required(),
            Key{"factors", "texts", "Columns of numbers that are factors too"},
            Key::flag("intercept", true, "Adds a first coefficient, named `intercept`"),
            Key{"offset", per_row, "Added to each row's linear predictor"}.by_rule("0"),
            Key{"weights", per_row, "Multiplies each row's log likelihood"}.by_rule("1"),
            Key::choice("missing", {"error", "drop"},
                        "The second leaves out each row that lacks a value which the model uses")};
  // A default that was filled in would make the case differ from the one that stored work holds.
  keys.back().fallback.reset();
  keys.back().rule = "\"error\"";
  if (responses == Responses::successes) {
    keys.push_back(Key{"trials", per_row, "Each row's number of trials"}.by_rule("1"));
  }
  return keys + prior_keys();
}

RegressionCase::RegressionCase(const Table& target, Responses responses) : target_(target) {
  read_rows(responses);
  drop_rows_without_weight();
}

void RegressionCase::read_rows(Responses responses) {
  DataColumns columns(target_);
  const std::string named = target_.text("response");
  const bool binary = responses == Responses::successes && !target_.has("trials");
  const DataVariable response =
      columns.declare("response", named, binary && columns.is_column(named));
  const DesignTerms terms(target_, response, columns);
  const RowNumbers offsets(target_, "offset", 0, columns);
  const RowNumbers weights(target_, "weights", 1, columns);
  const RowNumbers trials(target_, "trials", 1, columns);
  columns.read();

  remarks_ = columns.remarks();
  rows_ = {{},
           response.is_factor ? successes_among(columns.factor(response), target_, remarks_)
                              : columns.values(response, "response"),
           offsets.values(columns),
           weights.values(columns),
           columns.kept()};
  const Vector counts = trials.values(columns);
  rows_.failures = (counts - rows_.responses).cwiseQuotient(counts.cwiseMax(1));
  for (Index row = 0; row < columns.rows(); ++row) {
    if (const double weight = rows_.weights[row]; weight < 0 || weight > largest_weight) {
      throw InputError("{}: `weights` is {} there, but must lie between 0 and {:g}",
                       columns.place(row), weight, largest_weight);
    }
    if (!is_count(counts[row], largest_count)) {
      throw InputError("{}: `trials` is {} there, but must be a count: 0, 1, 2, ...",
                       columns.place(row), counts[row]);
    }
    const bool successes = responses == Responses::successes;
    double& value = rows_.responses[row];
    if (responses != Responses::reals &&
        !is_count(value, successes ? counts[row] : largest_count)) {
      throw InputError(
          "{}, column \"{}\": the response is {}, but must be {}", columns.place(row),
          response.name, value,
          target_.has("trials")
              ? fmt::format("a count of successes, from 0 to the {} trials", counts[row])
              : responses_in_words(responses));
    }
    value /= std::max(counts[row], 1.0);
    rows_.weights[row] *= counts[row];
  }

  Design design = terms.design(columns);
  rows_.design = std::move(design.values);
  names_ = std::move(design.names);
  terms_ = std::move(design.terms);
  remarks_.insert(remarks_.end(), terms.remarks().begin(), terms.remarks().end());
}

void RegressionCase::drop_rows_without_weight() {
  std::vector<Index> kept;
  for (Index row = 0; row < rows_.weights.size(); ++row) {
    if (rows_.weights[row] == 0) continue;
    rows_.sources[kept.size()] = rows_.sources[row];
    kept.push_back(row);
  }
  if (kept.empty()) throw target_.error("", "has no row with a positive weight and some trials");
  if (std::ssize(kept) == rows_.weights.size()) return;
  rows_.sources.resize(kept.size());
  rows_.design = rows_.design(kept, Eigen::indexing::all).eval();
  for (Vector* column : {&rows_.responses, &rows_.failures, &rows_.offsets, &rows_.weights}) {
    *column = (*column)(kept).eval();
  }
}

std::shared_ptr<const Dynamics> RegressionCase::with_loss(const RowLoss& loss, double beta) {
  return finish(
      [&](Prior prior) {
        return std::make_shared<Regression>(loss, std::move(rows_), std::move(prior), names_);
      },
      beta);
}

std::shared_ptr<const Dynamics> RegressionCase::with_unknown_noise(double beta) {
  names_.emplace_back("log_sigma");
  return finish(
      [&](Prior prior) {
        return std::make_shared<UnknownNoise>(std::move(rows_), std::move(prior), names_);
      },
      beta);
}

std::shared_ptr<const Dynamics> RegressionCase::finish(
    const std::function<std::shared_ptr<DataModel>(Prior)>& make, double beta) {
  Prior prior = read_prior(target_, names_, terms_);
  try {
    const std::shared_ptr<DataModel> model = make(std::move(prior));
    for (std::string& remark : remarks_) model->remark(std::move(remark));
    return std::make_shared<Langevin>(model, beta);
  } catch (const InputError& error) {
    throw target_.error("prior_sd", fmt::format("is inf, but {}", error.what()));
  }
}

}  // namespace gaussgap
