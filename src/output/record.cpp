#include "output/record.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "output/tape.hpp"

namespace gaussgap {
namespace {

template <class Item, class KeepOne>
void keep_by_name(State& state, std::map<std::string, Item>& items, KeepOne keep_one) {
  std::vector<std::string> names;
  names.reserve(items.size());
  for (const auto& named : items) names.push_back(named.first);
  keep_item(state, names);
  if (state.restoring()) items.clear();
  for (const std::string& name : names) keep_one(state, items[name]);
}

void keep_dataset(State& state, Dataset& dataset) {
  keep_item(state, dataset.axes);
  keep_item(state, dataset.shape);
  state.keep(dataset.whole_numbers);
  state.keep(dataset.series);
  state.keep(dataset.numbers);
  keep_item(state, dataset.texts);
  keep_item(state, dataset.pieces);
}

void keep_attribute(State& state, Attribute& attribute) {
  std::size_t kind = attribute.index();
  state.keep(kind);
  if (state.restoring()) attribute = std::array<Attribute, 3>{0.0, "", std::int64_t{}}.at(kind);
  if (auto* text = std::get_if<std::string>(&attribute)) keep_item(state, *text);
  if (auto* real = std::get_if<double>(&attribute)) state.keep(*real);
  if (auto* whole = std::get_if<std::int64_t>(&attribute)) state.keep(*whole);
}

}  // namespace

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

void Record::persist(State& state) {
  keep_by_name(state, datasets, keep_dataset);
  keep_by_name(state, attributes, [](State& inner, std::map<std::string, Attribute>& of_one) {
    keep_by_name(inner, of_one, keep_attribute);
  });
  keep_item(state, headlines);
  keep_item(state, notes);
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
