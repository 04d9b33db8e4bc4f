#include "experiment/boundary_key.hpp"

#include <fmt/ranges.h>

#include <algorithm>

namespace gaussgap {
namespace {

/// Those of Boundary, and then the wall that it lacks.
const Names& boundary_names() {
  static const Names names{"open", "reflecting", "periodic", "absorbing"};
  return names;
}

/// Those of Wall.
constexpr std::array<std::string_view, 3> wall_names{"reflecting", "absorbing", "open"};

/// An axis with the boundary that `entry` names, for both its ends or for each.
Axis read_boundary(const Table& table, const Value& entry) {
  const Value::List ends =
      entry.is<Value::List>() ? entry.as<Value::List>() : Value::List(2, entry);
  Names names;
  for (const Value& end : ends) {
    names.push_back(end.is<std::string>() ? in_lower_case(end.as<std::string>()) : "");
    if (std::ranges::count(boundary_names(), names.back()) > 0) continue;
    throw table.error("boundary",
                      fmt::format("must be one of \"{}\", not {}",
                                  fmt::join(boundary_names(), "\", \""), inline_toml(end)));
  }
  if (names.size() != 2) {
    throw table.error("boundary", fmt::format("gives an axis {} ends, not 2", names.size()));
  }
  if (names[0] == "open" && names[1] == "open") return {};
  if (names[0] == "periodic" && names[1] == "periodic") return {.boundary = Boundary::periodic};
  Axis axis{.boundary = Boundary::reflecting};
  for (const int side : {0, 1}) {
    if (names[side] == "periodic") {
      throw table.error("boundary", "makes only one end of an axis periodic");
    }
    axis.walls[side] =
        static_cast<Wall>(std::ranges::find(wall_names, names[side]) - wall_names.begin());
  }
  return axis;
}

}  // namespace

Key boundary_key() {
  return Key::choice("boundary", boundary_names(), "For each axis, or as a pair for its two ends")
      .with_type("choices");
}

std::vector<Axis> read_boundaries(const Table& table, Index dimension) {
  const Value& given = table.value("boundary");
  const Value::List entries =
      given.is<Value::List>() ? given.as<Value::List>() : Value::List(dimension, given);
  if (std::ssize(entries) != dimension) {
    throw table.error(
        "boundary", fmt::format("must have {} entries, not {}; the two ends of one axis are a list "
                                "within the list, as in [[\"reflecting\", \"absorbing\"]]",
                                dimension, entries.size()));
  }
  std::vector<Axis> axes;
  for (const Value& entry : entries) axes.push_back(read_boundary(table, entry));
  return axes;
}

std::string boundary_name(const Axis& axis) {
  if (axis.boundary != Boundary::reflecting)
    return boundary_names()[static_cast<int>(axis.boundary)];
  const std::string_view lower = wall_names[static_cast<int>(axis.walls[0])];
  const std::string_view upper = wall_names[static_cast<int>(axis.walls[1])];
  return lower == upper ? std::string(lower) : fmt::format("{}, {}", lower, upper);
}

}  // namespace gaussgap
