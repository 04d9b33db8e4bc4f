#pragma once

#include "grid/grid.hpp"
#include "input/table.hpp"

// The key `boundary` of [fokker_planck].
namespace gaussgap {

Key boundary_key();
/// Axes that have only their boundaries yet.
std::vector<Axis> read_boundaries(const Table& table, Index dimension);
/// As the key has it. The names of two different ends are joined by a comma.
std::string boundary_name(const Axis& axis);

}  // namespace gaussgap
