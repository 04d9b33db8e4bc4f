#pragma once

#include <map>
#include <string>

#include "input/hdf5.hpp"
#include "output/record.hpp"

namespace gaussgap {

/// Reads back what a RecordWriter laid out in one group, on one rank. It passes over what users
/// have added, and throws StorageError on damage.
class RecordReader {
 public:
  /// `passed_over` is the path of a group to leave out, such as "/summary".
  RecordReader(hid_t file, const std::string& place, std::string passed_over = "");

  /// The attributes, and the datasets without their contents. No dataset is marked as a series.
  Record& outline() { return outline_; }
  /// With all contents. Large arrays that the outline does not mark as series go to the spool.
  Record whole(Spool& spool) const;
  /// Of the numbers that are stacked along `axis`, one row, with the scales of its other axes.
  Record row(const std::string& axis, Index index) const;

 private:
  void open_group(hid_t group, const std::string& path);
  void read_attributes(hid_t object, const std::string& path);
  void read_axes();

  std::string passed_over_;
  hdf5::Handle access_;
  Record outline_;
  std::map<std::string, hdf5::Handle> datasets_;
};

}  // namespace gaussgap
