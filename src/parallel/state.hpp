#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <type_traits>
#include <vector>

#include "parallel/communicator.hpp"

namespace gaussgap {

/// Of results, work directories and checkpoints alike.
inline constexpr std::int64_t format_version = 2;

/// One rank's box of a row-major array that is divided among ranks.
struct Block {
  std::vector<Index> shape;  ///< of the whole array
  std::vector<Index> start;
  std::vector<Index> count;

  Index size() const {
    Index size = 1;
    for (const Index extent : count) size *= extent;
    return size;
  }
};

/// Saves a solver's state or restores it, perhaps on another number of ranks. A solver lists its
/// state once, in a function `void persist(State&)` that serves both directions. Every call is
/// collective, and the order of the calls identifies the values.
class State {
 public:
  virtual ~State() = default;

  virtual bool restoring() const = 0;
  /// The format version of what is being restored, or the present one.
  virtual std::int64_t format() const { return format_version; }
  /// Values that every rank holds alike. Restoring resizes the vector.
  virtual void keep(std::vector<double>& values) = 0;
  /// This rank's block of a divided array.
  virtual void keep(std::span<double> values, const Block& block) = 0;

  /// A number or flag that every rank holds alike.
  template <class Number>
  requires std::is_arithmetic_v<Number>
  void keep(Number& number) {
    std::vector<double> values{static_cast<double>(number)};
    keep(values);
    number = static_cast<Number>(values.at(0));
  }

  /// An Eigen vector or matrix that every rank holds alike. Restoring resizes it.
  template <class Dense>
  requires requires(Dense dense) { dense.resize(dense.rows(), dense.cols()); }
  void keep(Dense& dense) {
    Index rows = dense.rows();
    Index columns = dense.cols();
    std::vector<double> values(dense.data(), dense.data() + dense.size());
    keep(rows);
    keep(columns);
    keep(values);
    dense.resize(rows, columns);
    std::copy(values.begin(), values.end(), dense.data());
  }
};

}  // namespace gaussgap
