#include "sweep/member_record.hpp"

#include <sstream>

namespace gaussgap {

const std::string* text_of(const Record& record, const std::string& name, const std::string& path) {
  const auto holder = record.attributes.find(path);
  if (holder == record.attributes.end()) return nullptr;
  const auto found = holder->second.find(name);
  return found == holder->second.end() ? nullptr : std::get_if<std::string>(&found->second);
}

bool is_stackable(const std::string& path, const Dataset& dataset) {
  return dataset.series && !dataset.numbers.empty() && dataset.axes[0] != path;
}

std::map<std::string, double> summary_numbers(const Record& record) {
  std::map<std::string, double> numbers;
  if (const auto rebuilt = record.attributes.find("/summary"); rebuilt != record.attributes.end()) {
    for (const auto& [name, value] : rebuilt->second) numbers[name] = std::get<double>(value);
    return numbers;
  }
  // The last values of what failed are those of some earlier time, and would pass for final ones.
  if (*text_of(record, "status") != "failed") {
    numbers = record.final_values();
  } else if (text_of(record, failed_methods_name) != nullptr) {
    Record finished = record;
    std::erase_if(finished.datasets, [&](const auto& named) {
      return text_of(record, cut_short_name, named.first) != nullptr;
    });
    numbers = finished.final_values();
  }
  numbers["seconds"] = std::get<double>(record.attributes.at("").at("seconds"));
  return numbers;
}

void list_series(Record& record) {
  std::string paths;
  for (const auto& [path, dataset] : record.datasets) {
    if (dataset.series && !dataset.numbers.empty()) paths += path + '\n';
  }
  record.attributes[""][series_name] = paths;
}

void mark_series(Record& record) {
  const std::string* listed = text_of(record, series_name);
  if (listed == nullptr) throw StorageError("it does not say which datasets are series");
  std::istringstream paths(*listed);
  for (std::string path; std::getline(paths, path);) {
    const auto found = record.datasets.find(path);
    if (found == record.datasets.end()) throw StorageError("it lacks {}", path);
    found->second.series = true;
  }
}

void keep_only_stacked(Record& record) {
  std::erase_if(record.datasets, [](const auto& named) {
    const auto& [path, dataset] = named;
    return dataset.numbers.empty() ||
           !(dataset.series || dataset.axes[0] == path || dataset.axes[0] == single_axis);
  });
  for (const char* name : {"case", "report", series_name}) record.attributes[""].erase(name);
}

}  // namespace gaussgap
