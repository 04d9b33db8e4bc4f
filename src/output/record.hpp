#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "base/state.hpp"
#include "numerics/algebra/linear_algebra.hpp"

namespace gaussgap {

class Spool;
class Tape;

/// The names of a dataset's axes. Each is the path of its dimension scale, from the group or, with
/// a leading slash, from the top of the record. An axis with no such dataset counts 0, 1, 2, ...
using AxisNames = std::vector<std::string>;

inline const std::string time_axis = "/time";
inline const std::string coordinate_axis = "/coordinate";
/// A matrix's second axis needs a name of its own.
inline const std::string second_coordinate_axis = "/coordinate2";
/// The axis of a dataset that holds one number.
inline const std::string single_axis = "/single";

/// Where one rank's block of a divided array lies in a Spool.
struct Piece {
  Block block;
  Index log = 0;
  Index offset = 0;

  void persist(Tape& tape);
};

struct Dataset {
  AxisNames axes;  ///< as paths from the top, with the leading slash
  std::vector<Index> shape;
  bool whole_numbers = false;
  bool series = false;  ///< whether it grew row by row
  // One of these three holds the contents.
  std::vector<double> numbers;
  std::vector<std::string> texts;
  std::vector<Piece> pieces;
};

using Attribute = std::variant<double, std::string, std::int64_t>;

/// What one member writes to its result. Small datasets wait in memory, on the first rank; fields
/// go to a spool at once. Paths have a leading slash.
struct Record {
  std::map<std::string, Dataset> datasets;
  std::map<std::string, std::map<std::string, Attribute>> attributes;  ///< by group or dataset
  std::vector<std::string> headlines;
  std::vector<std::string> notes;

  /// An attribute of a group or a dataset, if it has one of that name.
  template <class Type>
  std::optional<Type> attribute(const std::string& path, const std::string& name) const {
    const auto holder = attributes.find(path);
    if (holder == attributes.end() || !holder->second.contains(name)) return std::nullopt;
    return std::get<Type>(holder->second.at(name));
  }
  /// The last value of each scalar series, and each single number, named like `w2.grid`.
  std::map<std::string, double> final_values() const;
  /// The closing summary.
  std::string report() const;
  /// Local to a rank, unlike a solver's.
  void persist(Tape& tape);
  /// Fills with NaN the rows that a failure kept a series from reaching.
  void pad_series();
};

/// Writes one group of a Record. Every rank makes every call; the first rank's values are kept.
/// Only the calls on fields communicate.
class Group {
 public:
  /// `spool` may be null while nothing is written.
  Group(Record& record, Spool* spool, std::string path, bool keeps_values)
      : record_(&record), spool_(spool), path_(std::move(path)), keeps_values_(keeps_values) {}

  /// A sub-group, or with a leading slash any group.
  Group group(const std::string& name) const;

  // One more row of a series. A clock of the group's own is a series along itself:
  // append("time", t, "time"), then append("grid", w, "time").
  void append(const std::string& name, double value, const std::string& clock = time_axis) const;
  void append(const std::string& name, const Vector& value, const std::string& clock = time_axis,
              const std::string& axis = coordinate_axis) const;
  void append(const std::string& name, const Matrix& value,
              const std::string& clock = time_axis) const;
  /// A row of any shape, row-major; `axes` starts with the clock.
  void append(const std::string& name, std::span<const double> row, const std::vector<Index>& shape,
              const AxisNames& axes) const;

  // A whole dataset, in place of any earlier one of that name.
  void set(const std::string& name, double value) const;
  void set(const std::string& name, const Vector& value,
           const std::string& axis = coordinate_axis) const;
  void set(const std::string& name, const Matrix& value,
           const AxisNames& axes = {coordinate_axis, second_coordinate_axis}) const;
  void set(const std::string& name, std::span<const double> values, const std::vector<Index>& shape,
           const AxisNames& axes) const;
  void set_texts(const std::string& name, std::vector<std::string> texts,
                 const std::string& axis) const;
  /// Stores a dataset that has been written as 64-bit integers.
  void mark_whole_numbers(const std::string& name) const;

  /// Collective. An array divided among the ranks, such as masses or particles, row-major within
  /// each block. Blocks may be empty.
  void set_field(const std::string& name, std::span<const double> values, const Block& block,
                 const AxisNames& axes) const;
  /// Collective. One more snapshot of it; `axes` starts with the clock.
  void append_field(const std::string& name, std::span<const double> values, const Block& block,
                    const AxisNames& axes) const;

  void attribute(const std::string& name, Attribute value) const;
  void attribute(const std::string& dataset, const std::string& name, Attribute value) const;

  /// A line of the closing summary. Headlines come first, the latest on top; notes follow in order.
  void headline(std::string text) const;
  void note(std::string text) const;

 private:
  /// It lasts until the next call.
  const std::string& path_of(const std::string& name) const;
  Dataset& fresh(const std::string& name, std::vector<Index> shape, const AxisNames& axes) const;
  /// Calls `make` only for the first row: a shape and axes cost more to build than a row to append.
  template <class Make>
  Dataset& with_new_row(const std::string& name, const Make& make) const;

  Record* record_;
  Spool* spool_;
  std::string path_;  ///< empty at the top
  bool keeps_values_;
  mutable std::string joined_;  ///< the latest path_of(), kept for its memory
};

}  // namespace gaussgap
