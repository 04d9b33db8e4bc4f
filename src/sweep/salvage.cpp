#include "sweep/salvage.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "output/tape.hpp"
#include "sweep/member_record.hpp"

namespace gaussgap {
namespace {

Index recorded_times(const Record& record) {
  const auto found = record.datasets.find(time_axis);
  return found == record.datasets.end() ? 0 : found->second.shape[0];
}

/// Adds the datasets that `record` lacks, where they fit its axes. Returns their paths.
Names add_missing(Record& record, const Record& earlier) {
  std::map<std::string, Index> lengths;
  for (const auto& [path, dataset] : record.datasets) {
    for (std::size_t k = 0; k < dataset.axes.size(); ++k) {
      lengths[dataset.axes[k]] = std::max(lengths[dataset.axes[k]], dataset.shape[k]);
    }
  }
  const auto fits = [&](const Dataset& dataset) {
    for (std::size_t k = 0; k < dataset.axes.size(); ++k) {
      const auto known = lengths.find(dataset.axes[k]);
      if (known == lengths.end() || known->second == dataset.shape[k]) continue;
      if (k > 0 || !dataset.series || known->second < dataset.shape[k]) return false;
    }
    return true;
  };
  Names added;
  for (const auto& [path, dataset] : earlier.datasets) {
    if (fits(dataset) && record.datasets.emplace(path, dataset).second) added.push_back(path);
  }
  for (const auto& [path, attributes] : earlier.attributes) {
    const bool is_dataset = earlier.datasets.contains(path);
    if (is_dataset ? std::ranges::binary_search(added, path) : !path.empty()) {
      record.attributes[path].insert(attributes.begin(), attributes.end());
    }
  }
  return added;
}

}  // namespace

void Salvage::add(const std::string& method, const std::string& reason, bool bad_input,
                  Record recorded) {
  if (empty()) bad_input_ = bad_input;
  if (!method.empty()) methods_.push_back(method);
  if (std::ranges::count(reasons_, reason) == 0) reasons_.push_back(reason);
  recorded.pad_series();
  if (recorded_times(recorded) >= recorded_times(record_)) std::swap(recorded, record_);
  add_missing(record_, recorded);
}

std::string Salvage::reason() const { return fmt::to_string(fmt::join(reasons_, "; and then ")); }

void Salvage::complete(Record& record, bool finished) const {
  if (!finished && record.datasets.empty()) {
    const auto attributes = record.attributes[""];
    record = record_;
    record.attributes[""].insert(attributes.begin(), attributes.end());
    return;
  }
  const Names added = add_missing(record, record_);
  if (!finished) return;
  const std::string methods = fmt::to_string(fmt::join(methods_, " "));
  record.attributes[""][failed_methods_name] = methods;
  for (const std::string& path : added) record.attributes[path][cut_short_name] = methods;
}

void Salvage::persist(State& state) {
  const auto keep_all = [&](Tape& tape) {
    keep_item(tape, methods_);
    keep_item(tape, reasons_);
    tape.keep(bad_input_);
    record_.persist(tape);
  };
  if (state.restoring() ? !state.has("attempts") : empty()) return;
  Tape saved;
  keep_all(saved);
  std::vector<double> values = saved.contents();
  state.keep("attempts", values);
  Tape restored(std::move(values));
  keep_all(restored);
}

}  // namespace gaussgap
