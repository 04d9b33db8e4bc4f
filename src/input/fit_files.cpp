#include "input/fit_files.hpp"

#include <algorithm>
#include <fstream>
#include <map>
#include <numeric>
#include <set>

#include "input/csv_number.hpp"
#include "input/npy.hpp"
#include "input/unicode.hpp"

namespace gaussgap {
namespace {

/// One spelling for CmdStan's beta.1.2 and its interfaces' beta[1,2], and for R's (Intercept).
std::string plain_name(std::string name) {
  if (fold_case(name) == "(intercept)") return "intercept";
  std::erase_if(name, [](char letter) { return letter == ']' || letter == ' '; });
  std::ranges::replace(name, '[', '.');
  std::ranges::replace(name, ',', '.');
  return name;
}

constexpr Index absent_label = -1;

/// Where each name is among the labels.
std::vector<Index> places_among(const std::vector<std::string>& labels,
                                const std::vector<std::string>& names, const std::string& source) {
  std::multimap<std::string, Index> by_name;
  // Letter case counts only where it tells two names apart, as it may in a Stan program.
  std::set<std::string> folded_names;
  std::set<std::string> folded_labels;
  for (const std::string& name : names) folded_names.insert(fold_case(name));
  for (const std::string& label : labels) folded_labels.insert(fold_case(label));
  const bool folds = folded_names.size() == names.size() && folded_labels.size() == labels.size();
  const auto key_of = [&](const std::string& name) {
    return plain_name(folds ? fold_case(name) : name);
  };
  for (Index k = 0; k < std::ssize(labels); ++k) by_name.emplace(key_of(labels[k]), k);
  std::vector<Index> places;
  for (const std::string& name : names) {
    const auto [first, last] = by_name.equal_range(key_of(name));
    if (std::distance(first, last) > 1) throw InputError("{} has \"{}\" twice", source, name);
    places.push_back(first == last ? absent_label : first->second);
  }
  return places;
}

bool holds_a_name(const std::vector<std::string>& labels, const std::vector<std::string>& names) {
  std::set<std::string> keys;
  for (const std::string& name : names) keys.insert(plain_name(fold_case(name)));
  return std::ranges::any_of(labels, [&](const std::string& label) {
    return keys.contains(plain_name(fold_case(label)));
  });
}

/// The order in which to take so many rows or columns: by their labels if all the names are there,
/// and as they stand if no label says otherwise.
std::vector<Index> order_by(const std::vector<std::string>& labels, Index count,
                            const std::vector<std::string>& names, const std::string& source) {
  std::vector<Index> order(count);
  std::iota(order.begin(), order.end(), 0);
  if (count != std::ssize(names)) return order;
  std::vector<Index> places = places_among(labels, names, source);
  const auto missing = std::ranges::find(places, absent_label);
  if (missing == places.end()) return places;
  for (Index k = 0; k < count; ++k) {
    if (places[k] == absent_label || places[k] == k) continue;
    throw InputError(
        "{} has \"{}\" out of the target's order, and lacks \"{}\"; use the target's names", source,
        names[k], names[missing - places.begin()]);
  }
  return order;
}

/// CmdStan's "# key = value (Default)" lines, as the first word of each value.
std::map<std::string, std::string> settings_in(std::istream& text) {
  std::map<std::string, std::string> settings;
  for (std::string line; std::getline(text, line);) {
    if (line.find('#') == line.npos && line.find(',') != line.npos) break;
    const std::size_t equals = line.find(" = ");
    if (equals == line.npos) continue;
    const std::size_t key = line.find_last_of("# ", equals - 1) + 1;
    const std::size_t value = equals + 3;
    settings.emplace(line.substr(key, equals - key),
                     line.substr(value, line.find_first_of(" ,\r", value) - value));
  }
  return settings;
}

}  // namespace

FitDraws read_fit_draws(const CsvTable& table, std::istream& text,
                        const std::vector<std::string>& names) {
  std::map<std::string, std::string> settings = settings_in(text);
  if (settings["save_warmup"] == "true" || settings["save_warmup"] == "1") {
    throw InputError("{} includes the draws of the warm-up; sample with save_warmup=false",
                     table.source());
  }
  const std::vector<Index> columns = places_among(table.names(), names, table.source());
  for (std::size_t k = 0; k < names.size(); ++k) {
    if (columns[k] != absent_label) continue;
    throw InputError("{} has no column \"{}\", so it is no fit of this model", table.source(),
                     names[k]);
  }
  FitDraws draws;
  draws.values = table.numbers(columns);
  for (Index row = 0; row < table.rows(); ++row) draws.lines.push_back(table.line(row));
  // The names under which ADVI, Laplace and Pathfinder write their own density.
  for (const char* name : {"log_g__", "log_q__", "lp_approx__"}) {
    if (const std::optional<Index> column = table.find(name)) {
      draws.log_densities = table.numbers({*column});
    }
  }
  draws.first_is_mean = table.find("log_g__") && draws.log_densities[0] == 0;
  draws.mean_field = settings["algorithm"] == "meanfield";
  return draws;
}

Matrix labelled_numbers(const CsvTable& table, const std::vector<std::string>& names) {
  std::vector<std::string> column_labels;
  std::vector<std::string> row_labels = table.row_labels();
  std::vector<Index> columns;
  for (Index column = 0; column < std::ssize(table.names()); ++column) {
    const std::vector<std::string> cells = table.text(column);
    if (std::ranges::any_of(cells, csv::stands_for_number) || table.names().size() == 1) {
      columns.push_back(column);
      column_labels.push_back(table.names()[column]);
    } else if (row_labels.empty() || holds_a_name(cells, names)) {
      row_labels = cells;
    }
  }
  if (columns.empty()) throw InputError("{} has no column of numbers", table.source());
  const Matrix values = table.numbers(columns);
  const std::vector<Index> across = order_by(column_labels, values.cols(), names, table.source());
  // A square table with no labels at its side has its rows in the order of its columns.
  const bool square = row_labels.empty() && values.rows() == values.cols();
  return values(square ? across : order_by(row_labels, values.rows(), names, table.source()),
                across);
}

Matrix read_labelled_numbers(const std::filesystem::path& path,
                             const std::vector<std::string>& names) {
  if (path.extension() != ".npy") {
    return labelled_numbers(CsvTable::read(path, {}, CsvTable::Header::optional), names);
  }
  std::ifstream file(path, std::ios::binary);
  const Array array = read_npy(file, path.string(), std::ssize(names) * std::ssize(names));
  if (array.shape.size() > 2) {
    throw InputError("{} has the shape {}, and is no matrix", path.string(),
                     shape_text(array.shape));
  }
  const Index rows = array.shape.empty() ? 1 : array.shape[0];
  Matrix values =
      Eigen::Map<const Matrix>(array.values.data(), std::ssize(array.values) / rows, rows)
          .transpose();
  if (!values.allFinite()) throw InputError("{} holds a number that is not finite", path.string());
  return values;
}

}  // namespace gaussgap
