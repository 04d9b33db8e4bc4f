#include "adapters/methods/kalman_observations.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "experiment/formula_keys.hpp"
#include "input/csv.hpp"
#include "target/formula_drift.hpp"

namespace gaussgap {
namespace {

Formula read_observation(const Table& table, const Problem& problem) {
  Symbols symbols{drift_symbols(problem.dynamics->dimension())};
  symbols.parameters = read_parameters(table);
  symbols.parameters.insert(problem.parameters.begin(), problem.parameters.end());
  const auto count = static_cast<Index>(table.texts("observation").size());
  if (count == 0) throw table.error("observation", "must hold at least one formula");
  return read_formula(table, "observation", symbols, count);
}

Index named_column(const Table& table, std::string_view key, const CsvTable& data,
                   const std::string& name) {
  if (!data.has_header()) {
    throw table.error(key, fmt::format("names a column, but {} has no header", data.source()));
  }
  return blaming(table, key, [&] { return data.column(name); });
}

Index time_column(const Table& table, const CsvTable& data) {
  if (table.has("time")) return named_column(table, "time", data, table.text("time"));
  // Work of format 1 took the first column, whatever its name.
  if (table.resumed_format() == 1) return 0;
  if (const std::optional<Index> named = data.find("time")) return *named;
  if (const Index other = data.find("t").value_or(0); other > 0) {
    throw table.error("time", fmt::format("must name the column of times, since in {} that could "
                                          "be the first, `{}`, or `{}`",
                                          data.source(), data.names()[0], data.names()[other]));
  }
  return 0;
}

std::vector<Index> value_columns(const Table& table, const CsvTable& data, Index time,
                                 Index count) {
  std::vector<Index> columns;
  if (table.has("columns")) {
    const std::vector<std::string> names = table.texts("columns");
    if (std::ssize(names) != count) {
      throw table.error("columns", fmt::format("must name one column for each of the {} formulas "
                                               "of `observation`",
                                               count));
    }
    for (const std::string& name : names) {
      columns.push_back(named_column(table, "columns", data, name));
      if (columns.back() != time) continue;
      throw table.error("columns", fmt::format("names `{}`, which is taken as the time; name the "
                                               "column of times with `time`",
                                               name));
    }
    return columns;
  }
  for (Index column = 0; column < std::ssize(data.names()); ++column) {
    if (column != time) columns.push_back(column);
  }
  if (std::ssize(columns) == count) return columns;
  throw table.error(
      "data", fmt::format("has {} columns, but needs the time and one for each of the {} formulas "
                          "of `observation`{}",
                          data.names().size(), count,
                          data.has_header() ? fmt::format("; choose among {} with `columns`",
                                                          fmt::join(data.names(), ", "))
                                            : ""));
}

}  // namespace

Sensor KalmanObservations::read_sensor(const Table& table) {
  const auto observation = [this](const PointsIn& points, const MatrixOut& values) {
    formulas_.evaluate(with_time(points, time(row_)), values);
  };
  Sensor sensor{observation, table.covariance("noise", formulas_.outputs(), true), {}};
  if (table.has("angles")) sensor.angles = table.integers("angles");
  for (const Index angle : sensor.angles) {
    if (angle < formulas_.outputs()) continue;
    throw table.error("angles", fmt::format("must hold whole numbers from 0 to {}, not {}",
                                            formulas_.outputs() - 1, angle));
  }
  return sensor;
}

KalmanObservations::KalmanObservations(const Table& table, const Problem& problem)
    : formulas_(read_observation(table, problem)), update_(read_sensor(table)) {
  try {
    if (table.has("data")) read_data(table);
  } catch (const EmptyCsv&) {
    return;  // The filter then only predicts.
  }
}

void KalmanObservations::read_data(const Table& table) {
  const CsvTable data =
      CsvTable::read(table.file("data"), table.has("time") ? table.text("time") : "time",
                     CsvTable::Header::optional);
  const Index clock = time_column(table, data);
  const Matrix values = data.numbers(value_columns(table, data, clock, formulas_.outputs()),
                                     CsvTable::Missing::as_nan);
  const Vector times = data.numbers({clock});
  if (Index row = 0; times.minCoeff(&row) < 0) {
    throw table.error("data", fmt::format("has the time {:g} in row {}, before the start at 0",
                                          times[row], row + 1));
  }
  std::vector<Index> order(times.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](Index row) { return times[row]; });
  times_ = times(order);
  values_ = values(order, Eigen::indexing::all);
}

double KalmanObservations::update(FactoredGaussian& law, Index row) {
  row_ = row;
  observed_ = values_.row(row);
  try {
    return update_.condition(law, observed_);
  } catch (const ComputeError& error) {
    throw ComputeError("the filter's update fails at t = {:g}: {}", time(row), error.what());
  }
}

}  // namespace gaussgap
