#pragma once

#include <map>
#include <string>
#include <vector>

#include "input/hdf5.hpp"
#include "output/record.hpp"
#include "sweep/study.hpp"

namespace gaussgap {

/// One row a member: its swept values, its status and its final values.
class Summary {
 public:
  /// With every member pending.
  explicit Summary(const Study& study);
  /// From the group /summary of a result.
  explicit Summary(hid_t file);

  void add(Index member, const Record& record);
  /// Writes the group /summary.
  void write(Record& record) const;

  Index size() const { return std::ssize(column("status").texts); }
  /// In the order for reading.
  std::vector<std::string> names() const;
  const std::vector<std::string>& swept_keys() const { return swept_keys_; }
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
  Value::List factors_;  ///< the keys of each, and how many values it takes
};

}  // namespace gaussgap
