#include "sweep/summary.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/number_text.hpp"

namespace gaussgap {
namespace {

Dataset swept_column(const Study& study, std::size_t factor, const Value::List& values) {
  Dataset column;
  const bool numeric = std::ranges::all_of(values, &Value::is_number);
  column.whole_numbers = std::ranges::all_of(values, &Value::is<std::int64_t>);
  for (Index member = 0; member < study.size(); ++member) {
    const Value& value = values[study.level(member, factor)];
    if (numeric) {
      column.numbers.push_back(value.number());
    } else {
      column.texts.push_back(value.is<std::string>() ? value.as<std::string>()
                                                     : inline_toml(value));
    }
  }
  return column;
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

Summary::Summary(const Study& study) {
  for (std::size_t f = 0; f < study.factors().size(); ++f) {
    Value::List keys;
    for (const SweptKey& swept : study.factors()[f]) {
      columns_[swept.key] = swept_column(study, f, swept.values);
      swept_keys_.push_back(swept.key);
      keys.push_back({swept.key});
    }
    Value& factor = factors_.emplace_back();
    factor.put("keys", {keys});
    factor.put("count", {std::int64_t{std::ssize(study.factors()[f][0].values)}});
  }
  Dataset& members = columns_["member"] = {.whole_numbers = true};
  members.numbers.resize(study.size());
  std::iota(members.numbers.begin(), members.numbers.end(), 0.0);
  columns_["status"].texts.assign(study.size(), "pending");
  columns_["reason"].texts.resize(study.size());
  columns_["seconds"].numbers.assign(study.size(), NAN);
}

Summary::Summary(hid_t file) {
  const hdf5::Handle group(H5Gopen2(file, "summary", H5P_DEFAULT));
  H5G_info_t info;
  hdf5::check(H5Gget_info(group, &info));
  for (hsize_t k = 0; k < info.nlinks; ++k) {
    const auto name_into = [&](char* buffer, std::size_t size) {
      return hdf5::check(
          H5Lget_name_by_idx(group, ".", H5_INDEX_NAME, H5_ITER_INC, k, buffer, size, H5P_DEFAULT));
    };
    std::string name(name_into(nullptr, 0), '\0');
    name_into(name.data(), name.size() + 1);
    const hdf5::Handle dataset(H5Dopen2(group, name.c_str(), H5P_DEFAULT));
    Dataset& column = columns_[name];
    column.whole_numbers = H5Tget_class(hdf5::Handle(H5Dget_type(dataset))) == H5T_INTEGER;
    if (hdf5::holds_text(dataset)) {
      column.texts = hdf5::read_texts(dataset);
    } else {
      column.numbers = hdf5::read_numbers(dataset);
    }
  }
  factors_ = parse_typed_value(hdf5::text_attribute(group, "factors").value_or("[]"), "/summary")
                 .as<Value::List>();
  for (const Value& factor : factors_) {
    for (const Value& key : factor.find("keys")->as<Value::List>()) {
      swept_keys_.push_back(key.as<std::string>());
    }
  }
}

void Summary::add(Index member, const Record& record) {
  const auto& attributes = record.attributes.at("");
  const auto& status = std::get<std::string>(attributes.at("status"));
  columns_["status"].texts.at(member) = status;
  columns_["seconds"].numbers[member] = std::get<double>(attributes.at("seconds"));
  if (status == "failed") {
    // Its last values are those of some earlier time, and would pass for final ones.
    columns_["reason"].texts[member] = std::get<std::string>(attributes.at("reason"));
    return;
  }
  for (const auto& [name, value] : record.final_values()) {
    if (std::ranges::find(swept_keys_, name) != swept_keys_.end()) continue;
    std::vector<double>& numbers = columns_[name].numbers;
    numbers.resize(size(), NAN);
    numbers[member] = value;
  }
}

void Summary::write(Record& record) const {
  for (const auto& [name, column] : columns_) {
    Dataset& dataset = record.datasets["/summary/" + name] = column;
    dataset.axes = {"/summary/member"};
    dataset.shape = {size()};
  }
  record.attributes["/summary"]["factors"] = inline_toml({factors_});
}

std::vector<std::string> Summary::names() const {
  std::vector<std::string> names{"member"};
  names.insert(names.end(), swept_keys_.begin(), swept_keys_.end());
  const auto append = [&](const std::string& name) {
    if (columns_.contains(name) && std::ranges::find(names, name) == names.end()) {
      names.push_back(name);
    }
  };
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
