#include "output/record.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "output/tape.hpp"

namespace gaussgap {

// These two are found through their first argument, by the maps' keep_item.
static void keep_item(Tape& tape, Dataset& dataset) {
  keep_item(tape, dataset.axes);
  keep_item(tape, dataset.shape);
  tape.keep(dataset.whole_numbers);
  tape.keep(dataset.series);
  tape.keep(dataset.numbers);
  keep_item(tape, dataset.texts);
  keep_item(tape, dataset.pieces);
}

static void keep_item(Tape& tape, Attribute& attribute) {
  std::size_t kind = attribute.index();
  tape.keep(kind);
  if (tape.restoring()) attribute = std::array<Attribute, 3>{0.0, "", std::int64_t{}}.at(kind);
  if (auto* text = std::get_if<std::string>(&attribute)) keep_item(tape, *text);
  if (auto* real = std::get_if<double>(&attribute)) tape.keep(*real);
  if (auto* whole = std::get_if<std::int64_t>(&attribute)) tape.keep(*whole);
}

std::map<std::string, double> Record::final_values() const {
  std::map<std::string, double> values;
  for (const auto& [path, dataset] : datasets) {
    if (dataset.axes.size() != 1 || dataset.numbers.empty()) continue;
    const bool is_own_clock = dataset.axes[0] == path && path != time_axis;
    if (is_own_clock || (!dataset.series && dataset.axes[0] != single_axis)) continue;
    std::string name = path.substr(1);
    std::ranges::replace(name, '/', '.');
    values[name] = dataset.numbers.back();
  }
  return values;
}

std::string Record::report() const {
  std::string text;
  for (const std::string& line : headlines) text.insert(0, line + "\n");
  for (const std::string& line : notes) text += line + "\n";
  return text;
}

void Record::persist(Tape& tape) {
  keep_item(tape, datasets);
  keep_item(tape, attributes);
  keep_item(tape, headlines);
  keep_item(tape, notes);
}

void Record::pad_series() {
  std::map<std::string, Index> rows;
  for (const auto& [path, dataset] : datasets) {
    if (dataset.series) rows[dataset.axes[0]] = std::max(rows[dataset.axes[0]], dataset.shape[0]);
  }
  for (auto& [path, dataset] : datasets) {
    if (!dataset.series) continue;
    const Index needed = rows[dataset.axes[0]];
    if (dataset.pieces.empty()) {
      dataset.numbers.resize(dataset.numbers.size() / dataset.shape[0] * needed, NAN);
    }
    dataset.shape[0] = needed;
  }
}

}  // namespace gaussgap
