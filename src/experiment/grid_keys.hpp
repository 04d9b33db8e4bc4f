#pragma once

#include <map>

#include "fokker_planck/start.hpp"
#include "input/table.hpp"

// The keys of [fokker_planck] that are part of the problem: its walls, its cells and its start.
namespace gaussgap {

struct GivenGrid {
  /// Its boundaries always hold; its box and its cells hold if they were given.
  Grid grid;
  bool box_given = false;
  bool cells_given = false;
  std::optional<fokker_planck::Start> own_start;  ///< in place of [start]
};

Keys grid_keys();
GivenGrid read_given_grid(const Table& table, Index dimension,
                          const std::map<std::string, double>& parameters);

}  // namespace gaussgap
