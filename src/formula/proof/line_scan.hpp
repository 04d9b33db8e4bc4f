#pragma once

#include <vector>

#include "formula/proof/enclosure.hpp"

namespace gaussgap::proof {

/// F'' is at least `curvature` but for a shortfall whose integral is `deficit`, so that
/// (F'(u) - F'(v)) (u - v) >= curvature (u - v)^2 - deficit |u - v|.
struct Level {
  double curvature = 0;
  double deficit = 0;
  double one_sided = 0;  ///< serves for the deficit if v = 0
};

/// Encloses a function of one variable on cells that cover the line, and on the two tails.
class LineScan {
 public:
  /// Splits the cells that decide the two ends of the range, each end at most `splits` times.
  LineScan(Graph& graph, NodeId function, int splits);

  Interval range() const;
  /// With the function as F'' and `slope` as F', some levels above its lower bound, rising.
  std::vector<Level> levels(NodeId slope);

 private:
  struct Cell {
    Interval span;
    Interval range;
    Interval sample;  ///< the function at the middle
  };

  Cell cell_on(Interval span);
  bool split(std::size_t index);
  void sharpen(double side);
  void refine_below(double ceiling);
  std::vector<double> curvatures_below(double ceiling) const;

  Graph& graph_;
  Enclosure function_;
  Enclosure with_derivative_;
  int splits_;
  Interval tails_;
  std::vector<Cell> cells_;
};

}  // namespace gaussgap::proof
