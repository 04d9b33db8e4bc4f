#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "grid/box.hpp"

namespace gaussgap {

/// The box of cells that each rank holds. The boxes do not overlap, and some may be empty. Every
/// rank has the whole list, and copies share it.
class Partition {
 public:
  /// The work in each layer of a box along an axis.
  using Loads = std::function<std::vector<double>(const Box& box, Index axis)>;

  explicit Partition(std::vector<Box> boxes)
      : boxes_(std::make_shared<const std::vector<Box>>(std::move(boxes))) {}
  /// Halves the ranks, and cuts the box across its longest axis, until each of the first `working`
  /// ranks has a box. They get equal `loads`, or by default equal numbers of cells.
  static Partition bisected(const Box& whole, int ranks, int working, const Loads& loads = {});
  /// Cut along the first axis alone, so that each rank's cells are consecutive in the whole array.
  static Partition slabs(const Grid& grid, const Communicator& ranks);

  const std::vector<Box>& boxes() const { return *boxes_; }
  const Box& operator[](int rank) const { return boxes()[rank]; }
  bool operator==(const Partition& other) const { return boxes() == other.boxes(); }

 private:
  std::shared_ptr<const std::vector<Box>> boxes_;
};

}  // namespace gaussgap
