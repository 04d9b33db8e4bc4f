#include "sweep/summary.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/number_text.hpp"
#include "sweep/member_record.hpp"

namespace gaussgap {
namespace {

/// One entry a level.
Dataset swept_levels(const SweptKey& swept) {
  Dataset levels{.shape = {swept.count}};
  if (std::ranges::all_of(swept.listed, &Value::is_number)) {
    levels.whole_numbers =
        !swept.listed.empty() && std::ranges::all_of(swept.listed, &Value::is<std::int64_t>);
    for (Index level = 0; level < swept.count; ++level) {
      levels.numbers.push_back(swept.generated ? swept.generated(level)
                                               : swept.listed[level].number());
    }
    return levels;
  }
  for (const Value& value : swept.listed) {
    levels.texts.push_back(value.is<std::string>() ? value.as<std::string>() : inline_toml(value));
  }
  return levels;
}

Dataset swept_column(const Study& study, std::size_t factor, const SweptKey& swept) {
  const Dataset levels = swept_levels(swept);
  Dataset column{.whole_numbers = levels.whole_numbers};
  for (Index member = 0; member < study.size(); ++member) {
    const Index level = study.level(member, factor);
    if (levels.texts.empty()) {
      column.numbers.push_back(levels.numbers[level]);
    } else {
      column.texts.push_back(levels.texts[level]);
    }
  }
  return column;
}

std::string factors_in_toml(const Study& study) {
  Value::List factors;
  for (const Factor& factor : study.factors()) {
    Value::List keys;
    for (const SweptKey& swept : factor) keys.push_back({swept.key});
    Value& described = factors.emplace_back();
    described.put("keys", {keys});
    described.put("count", {std::int64_t{factor[0].count}});
  }
  return inline_toml({factors});
}

/// Whether the dataset of a column, like `kalman.predicted_upper`, has this word in its name.
bool names_a(const std::string& column, const std::string& word) {
  return ("_" + column.substr(column.rfind('.') + 1) + "_").find("_" + word + "_") != column.npos;
}

bool is_upper_bound(const std::string& column) {
  const Names words{"upper", "bound", "error", "gap", "envelope"};
  return (column.starts_with("bound.") ||
          std::ranges::any_of(words, [&](const auto& word) { return names_a(column, word); })) &&
         !names_a(column, "spectral");
}

}  // namespace

void write_design(const Study& study, Record& record) {
  for (const Factor& factor : study.factors()) {
    for (const SweptKey& swept : factor) {
      const std::string path = "/design/" + swept.key;
      (record.datasets[path] = swept_levels(swept)).axes = {path};
    }
  }
  record.attributes["/design"]["factors"] = factors_in_toml(study);
}

Summary::Summary(const Study& study) : factors_(factors_in_toml(study)) {
  for (std::size_t f = 0; f < study.factors().size(); ++f) {
    for (const SweptKey& swept : study.factors()[f]) {
      columns_[swept.key] = swept_column(study, f, swept);
      swept_keys_.push_back(swept.key);
    }
  }
  if (study.is_sweep()) {
    columns_[reused_name] = {.whole_numbers = true, .numbers = std::vector<double>(study.size())};
  }
  Dataset& members = columns_["member"] = {.whole_numbers = true};
  members.numbers.resize(study.size());
  std::iota(members.numbers.begin(), members.numbers.end(), 0.0);
  columns_["status"].texts.assign(study.size(), "pending");
  columns_["reason"].texts.resize(study.size());
  columns_["seconds"].numbers.assign(study.size(), NAN);
}

Summary::Summary(hid_t file, const Wanted& wanted) {
  const hdf5::Handle group(H5Gopen2(file, "summary", H5P_DEFAULT));
  for (const std::string& name : hdf5::names_in(group)) {
    if (name != "status" && !wanted(name)) continue;
    const hdf5::Handle dataset(H5Dopen2(group, name.c_str(), H5P_DEFAULT));
    Dataset& column = columns_[name];
    column.whole_numbers = hdf5::holds_whole_numbers(dataset);
    if (hdf5::holds_text(dataset)) {
      column.texts = hdf5::read_texts(dataset);
    } else {
      column.numbers = hdf5::read_numbers(dataset);
    }
  }
  factors_ = hdf5::text_attribute(group, "factors").value_or("[]");
  const Value factors = parse_typed_value(factors_, "/summary");
  for (const Value& factor : factors.as<Value::List>()) {
    for (const Value& key : factor.find("keys")->as<Value::List>()) {
      swept_keys_.push_back(key.as<std::string>());
    }
  }
}

void Summary::add_texts(Index member, const Record& record) {
  for (const char* name : {"status", "reason", overrides_name}) {
    const std::string* text = text_of(record, name);
    if (text == nullptr) continue;
    columns_[name].texts.resize(size());
    columns_[name].texts.at(member) = *text;
  }
}

void Summary::add(Index member, const Record& record) {
  add_texts(member, record);
  if (text_of(record, reused_name) != nullptr) {
    columns_[reused_name].whole_numbers = true;
    columns_[reused_name].numbers.resize(size());
    columns_[reused_name].numbers[member] = 1;
  }
  for (const auto& [name, value] : summary_numbers(record)) {
    if (std::ranges::find(swept_keys_, name) != swept_keys_.end()) continue;
    std::vector<double>& numbers = columns_[name].numbers;
    numbers.resize(size(), NAN);
    numbers[member] = value;
  }
}

void Summary::write(Record& record) && {
  const Index members = size();
  for (auto& [name, column] : columns_) {
    Dataset& dataset = record.datasets["/summary/" + name] = std::move(column);
    dataset.axes = {summary_axis};
    dataset.shape = {members};
  }
  record.attributes["/summary"]["factors"] = factors_;
}

std::vector<std::string> Summary::names() const {
  std::vector<std::string> names;
  const auto append = [&](const std::string& name) {
    if (columns_.contains(name) && std::ranges::find(names, name) == names.end()) {
      names.push_back(name);
    }
  };
  append("member");
  std::ranges::for_each(swept_keys_, append);
  for (const char* name : {"status", "seconds", "time", "w2.continuum", "w2.continuum_error",
                           "w2.grid", "bound.upper", "posterior.upper"}) {
    append(name);
  }
  for (const auto& named : columns_) {
    if (named.first != "reason") append(named.first);
  }
  append("reason");
  return names;
}

std::string Summary::shortened(const std::string& name, Index member) const {
  const double number = column(name).numbers.at(member);
  if (std::ranges::count(swept_keys_, name) == 0) {
    if (names_a(name, "lower")) return format_lower(number);
    if (is_upper_bound(name)) return format_upper(number);
  }
  const auto error = columns_.find(name + "_error");
  return format_within(number, error == columns_.end() ? NAN : error->second.numbers.at(member));
}

Index Summary::count(const std::string& status) const {
  return std::ranges::count(column("status").texts, status);
}

std::string Summary::status() const {
  if (count("complete") + count("failed") < size()) return "partial";
  return count("failed") > 0 ? "failed" : "complete";
}

}  // namespace gaussgap
