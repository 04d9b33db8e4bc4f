#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "input/hdf5.hpp"
#include "output/record.hpp"
#include "sweep/study.hpp"

namespace gaussgap {

inline const std::string summary_axis = "/summary/member";

/// One row a member: its swept values, its status and its final values.
class Summary {
 public:
  /// Of a column's name.
  using Wanted = std::function<bool(const std::string&)>;

  /// With every member pending.
  explicit Summary(const Study& study);
  /// From the group /summary of a result. It has `status` in any case.
  Summary(hid_t file, const Wanted& wanted);

  void add(Index member, const Record& record);
  /// These two leave out the member's numbers.
  void add_texts(Index member, const Record& record);
  void add_complete(Index member) { columns_["status"].texts.at(member) = "complete"; }
  /// Writes the group /summary.
  void write(Record& record) &&;

  Index size() const { return std::ssize(column("status").texts); }
  /// In the order for reading.
  std::vector<std::string> names() const;
  const std::vector<std::string>& swept_keys() const { return swept_keys_; }
  bool has(const std::string& name) const { return columns_.contains(name); }
  const Dataset& column(const std::string& name) const { return columns_.at(name); }
  /// A number for people. A bound or an error is rounded outwards, and a value has the digits that
  /// its error needs.
  std::string shortened(const std::string& name, Index member) const;
  Index count(const std::string& status) const;
  /// "complete", "failed" or "partial".
  std::string status() const;

 private:
  std::map<std::string, Dataset> columns_;
  std::vector<std::string> swept_keys_;
  std::string factors_;  ///< in TOML, the keys of each and how many values it takes
};

/// Writes the group /design: the values of each swept key, once each, and the factors.
void write_design(const Study& study, Record& record);

}  // namespace gaussgap
