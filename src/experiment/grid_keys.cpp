#include "experiment/grid_keys.hpp"

#include <cmath>

#include "experiment/boundary_key.hpp"
#include "experiment/formula_keys.hpp"
#include "experiment/shared_start.hpp"
#include "input/array.hpp"
#include "target/formula_potential.hpp"

namespace gaussgap {
namespace {

using namespace fokker_planck;

/// Far past any machine's memory; it keeps the counts of cells from overflowing.
constexpr double most_grid_cells = 1e13;

void read_box(const Table& table, Grid& grid) {
  const Vector lower = table.vector("lower", grid.dimension());
  const Vector upper = table.vector("upper", grid.dimension());
  for (Index k = 0; k < grid.dimension(); ++k) {
    if (lower[k] >= upper[k]) throw table.error("upper", "must be above `lower` along every axis");
    grid.axes[k].lower = lower[k];
    grid.axes[k].upper = upper[k];
    const double spacing = grid.axes[k].spacing();
    const double largest = std::max(std::abs(lower[k]), std::abs(upper[k]));
    if (spacing < 1e-13 * largest || spacing < 1e-70 || largest > 1e70) {
      throw table.error("upper", "and `lower` give cells that double precision cannot represent");
    }
  }
}

Grid read_grid(const Table& table, Index dimension) {
  if (dimension > max_grid_dimension) {
    throw table.error("", fmt::format("takes at most {} dimensions, and the target has {}",
                                      max_grid_dimension, dimension));
  }
  Grid grid{read_boundaries(table, dimension)};
  if (table.has("cells")) {
    const std::vector<Index> cells = table.integers("cells", dimension);
    double count = 1;
    for (Index k = 0; k < dimension; ++k)
      count *= static_cast<double>(grid.axes[k].cells = cells[k]);
    if (count > most_grid_cells) {
      throw table.error(
          "cells", fmt::format("gives {:.3g} cells; the limit is {:g}", count, most_grid_cells));
    }
  }
  if (table.has("lower") || table.has("upper")) {
    read_box(table, grid);
  } else if (!grid.open()) {
    throw table.error("boundary", "makes walls part of the problem, so give `lower` and `upper`");
  }
  return grid;
}

Start read_density(const Table& start, const Symbols& symbols) {
  const Formula formula = read_formula(start, "potential", symbols);
  return DensityStart{
      blaming(start, "potential", [&] { return std::make_shared<FormulaPotential>(formula); })};
}

Start read_point(const Table& start, const Table& table, const Grid& grid) {
  const Vector point = start.vector("point", grid.dimension());
  for (Index k = 0; k < grid.dimension() && table.has("lower"); ++k) {
    if (point[k] < grid.axes[k].lower || point[k] > grid.axes[k].upper) {
      throw start.error("point", "lies outside the box");
    }
  }
  return PointStart{point};
}

/// Sets the grid's cells from the file, unless they are given.
Start read_file(const Table& start, const Table& table, Grid& grid) {
  if (!table.has("lower")) {
    throw start.error("file", "holds masses on the box, so give `lower` and `upper`");
  }
  constexpr auto most = static_cast<Index>(most_grid_cells);
  const std::string name = read_array_name(start, "file");
  const MassSurvey survey = blaming(start, "file", [&] { return survey_masses(name, most); });
  std::vector<Index> shape = survey.shape;
  if (grid.dimension() == 1) std::erase(shape, 1);
  if (shape.empty()) shape = {1};
  if (std::ssize(shape) != grid.dimension()) {
    throw start.error("file", fmt::format("holds {} masses, and the grid is {}-dimensional; "
                                          "FILE.h5:/dataset[-1] takes the last of some snapshots",
                                          shape_text(shape), grid.dimension()));
  }
  if (!table.has("cells")) {
    Value::List cells;
    for (Index k = 0; k < grid.dimension(); ++k)
      cells.push_back({std::int64_t{grid.axes[k].cells = shape[k]}});
    table.fill("cells", {cells});
  } else if (shape != grid.shape()) {
    throw start.error("file", fmt::format("holds {} masses, and `cells` is {}", shape_text(shape),
                                          shape_text(grid.shape())));
  }
  const auto read = [name, survey, plane = grid.size() / shape[0]](Range planes) {
    const Range cells{planes.begin * plane, planes.end * plane};
    const Array found = read_some_masses(name, most, cells);
    if (found.shape != survey.shape) throw InputError("{} has changed", name);
    const auto first = found.values.begin() + (cells.begin - found.first);
    std::vector<double> part(first, first + cells.size());
    // Scaled, so that masses near the largest real can be summed.
    for (double& mass : part) mass /= survey.largest;
    return part;
  };
  return MassStart{grid, read};
}

Start read_start(const Table& table, const std::map<std::string, double>& parameters, Grid& grid) {
  const Table start = table.table("start");
  const bool gaussian = start.has("mean") || start.has("covariance");
  const bool uniform = start.has("lower") || start.has("upper");
  const std::array kinds{gaussian, uniform, start.has("potential"), start.has("point"),
                         start.has("file")};
  if (std::ranges::count(kinds, true) != 1) {
    throw table.error("start",
                      "needs exactly one of: `mean` and `covariance`, `potential`, `lower` and "
                      "`upper`, `point`, `file`");
  }
  if (gaussian) return start.gaussian(grid.dimension());
  if (uniform) return read_uniform(start, grid.dimension());
  if (start.has("point")) return read_point(start, table, grid);
  if (start.has("file")) return read_file(start, table, grid);
  return read_density(start, {coordinate_symbols(grid.dimension()), parameters});
}

}  // namespace

Keys grid_keys() {
  const Keys starts{Key{"mean", "reals", "With `covariance`, a Gaussian"},
                    Key{"covariance", "covariance", "Of that Gaussian"},
                    Key{"potential", "formula", "A density exp(-potential)"},
                    Key{"lower", "reals", "With `upper`, the uniform law on a box"},
                    Key{"upper", "reals", "Of that box"},
                    Key{"point", "reals", "All the mass at one point"},
                    Key{"file", "file", "Masses on the grid, as .npy, CSV or FILE.h5:/dataset"}};
  return {
      Key{"lower", "reals", "The box's lower corner; required unless every axis is open"}.by_rule(
          "chosen"),
      Key{"upper", "reals", "Its upper corner"}.by_rule("chosen"),
      Key::integer("cells", 1, 1e9, "Equal cells along each axis")
          .with_type("integers")
          .by_rule("chosen"),
      boundary_key(),
      Key::table("start", starts, "Where the exact flow starts, in one of five forms")
          .by_rule("[start]")};
}

GivenGrid read_given_grid(const Table& table, Index dimension,
                          const std::map<std::string, double>& parameters) {
  GivenGrid given{read_grid(table, dimension)};
  if (table.has("start")) given.own_start = read_start(table, parameters, given.grid);
  given.box_given = table.has("lower");
  given.cells_given = table.has("cells");
  return given;
}

}  // namespace gaussgap
