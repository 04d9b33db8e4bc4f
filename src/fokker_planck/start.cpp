#include "fokker_planck/start.hpp"

#include <algorithm>
#include <cmath>

#include "base/errors.hpp"
#include "fokker_planck/analysis/gibbs.hpp"
#include "grid/rows.hpp"
#include "numerics/simd/vector_math.hpp"

namespace gaussgap::fokker_planck {
namespace {

/// A position in cells from an axis's lower end. One within rounding of an edge is on it.
double in_cells(const Axis& axis, double position) {
  const double cells = (position - axis.lower) / axis.spacing();
  return std::abs(cells - std::round(cells)) < 1e-9 ? std::round(cells) : cells;
}

/// The part of a cell that lies in [from, to], all measured in cells.
double overlap(Index cell, double from, double to) {
  const auto edge = static_cast<double>(cell);
  return std::max(0.0, std::min(to, edge + 1) - std::max(from, edge));
}

/// Fills a field with the product over the axes of weight(axis, layer).
void fill_product(Field& mass, const std::function<double(Index, Index)>& weight) {
  const Box box = mass.box();
  std::vector<std::vector<double>> weights(box.dimension);
  for (Index k = 0; k < box.dimension; ++k) {
    for (Index i = 0; i < box.count[k]; ++i) weights[k].push_back(weight(k, box.start[k] + i));
  }
  for_each_cell(box, [&](const Cell& cell) {
    double product = 1;
    for (Index k = 0; k < box.dimension; ++k) product *= weights[k][cell[k] - box.start[k]];
    mass.values()[box.offset(cell)] = product;
  });
}

void fill_start(const Gaussian& law, const Grid& /*box*/, Field& mass) {
  evaluate([&](const PointsIn& points, VectorOut values) { values = law.log_density(points); },
           mass);
  normalise_logarithms(mass);
  vector_math::exp(mass.values());
}

void fill_start(const DensityStart& start, const Grid& box, Field& mass) {
  gibbs_logarithms(*start.potential, 1, box, "its potential", mass);
  vector_math::exp(mass.values());
}

void fill_start(const UniformStart& start, const Grid& /*box*/, Field& mass) {
  fill_product(mass, [&](Index k, Index layer) {
    const Axis& axis = mass.grid().axes[k];
    return overlap(layer, in_cells(axis, start.lower[k]), in_cells(axis, start.upper[k]));
  });
}

/// Adds a unit of mass, shared among the nearest centres. What would pass a wall stays beside it.
void add_point(const Vector& position, Field& mass) {
  const Box box = mass.box();
  const Box corners{box.dimension, {}, {2, 2, 2, 2}};
  for_each_cell(corners, [&](Cell cell) {
    double share = 1;
    for (Index k = 0; k < box.dimension; ++k) {
      const Axis& axis = mass.grid().axes[k];
      const double from = in_cells(axis, position[k] - axis.spacing() / 2);
      if (!(from >= -1 && from <= static_cast<double>(axis.cells))) return;
      cell[k] += static_cast<Index>(std::floor(from));
      share *= overlap(cell[k], from, from + 1);
      cell[k] = axis.periodic() ? (cell[k] + axis.cells) % axis.cells
                                : std::clamp<Index>(cell[k], 0, axis.cells - 1);
      if (cell[k] < box.start[k] || cell[k] >= box.along(k).end) return;
    }
    mass.values()[box.offset(cell)] += share;
  });
}

void fill_start(const PointStart& start, const Grid& /*box*/, Field& mass) {
  std::ranges::fill(mass.values(), 0);
  add_point(start.position, mass);
}

void fill_start(const SampleStart& start, const Grid& /*box*/, Field& mass) {
  std::ranges::fill(mass.values(), 0);
  for (Index i = 0; i < start.points->rows(); ++i)
    add_point(start.points->row(i).transpose(), mass);
}

void fill_start(const MassStart& start, const Grid& /*box*/, Field& mass) {
  const Box box = mass.box();
  // The edges of this rank's cells, measured in the start's.
  std::vector<std::vector<double>> edges(box.dimension);
  for (Index k = 0; k < box.dimension; ++k) {
    const Axis& axis = mass.grid().axes[k];
    for (Index layer = box.start[k]; layer <= box.along(k).end; ++layer) {
      edges[k].push_back(in_cells(start.grid.axes[k], axis.centre(layer) - axis.spacing() / 2));
    }
  }
  const auto sources_of = [&](const Cell& first, const Cell& count) {
    Box sources{box.dimension};
    for (Index k = 0; k < box.dimension; ++k) {
      const double* edge = &edges[k][first[k] - box.start[k]];
      sources = sources.with(k, {static_cast<Index>(std::floor(edge[0])),
                                 static_cast<Index>(std::ceil(edge[count[k]]))});
    }
    return sources.intersection(Box::of(start.grid));
  };
  const Box read = Box::of(start.grid, sources_of(box.start, box.count).along(0));
  std::vector<double> values;
  mass.ranks().agree([&] {
    if (read.size() > 0) values = start.read(read.along(0));
  });
  for_each_cell(box, [&](const Cell& cell) {
    double sum = 0;
    for_each_cell(sources_of(cell, {1, 1, 1, 1}), [&](const Cell& source) {
      double share = values[read.offset(source)];
      for (Index k = 0; k < box.dimension; ++k) {
        const double* edge = &edges[k][cell[k] - box.start[k]];
        share *= overlap(source[k], edge[0], edge[1]);
      }
      sum += share;
    });
    mass.values()[box.offset(cell)] = sum;
  });
}

}  // namespace

Start start_from(const Field& mass) {
  auto whole = std::make_shared<std::vector<double>>(mass.gather(0));
  mass.ranks().broadcast_resizing(*whole);
  const Index plane = mass.grid().size() / mass.grid().axes[0].cells;
  return MassStart{mass.grid(), [whole, plane](Range planes) {
                     return std::vector(whole->begin() + planes.begin * plane,
                                        whole->begin() + planes.end * plane);
                   }};
}

void place(const Start& start, const Grid& box, Field& mass) {
  try {
    std::visit([&](const auto& kind) { fill_start(kind, box, mass); }, start);
  } catch (const InputError& error) {
    throw BadStart("{}", error.what());
  }
  if (!(mass.total() > 0)) throw BadStart("it has no mass in the box");
  mass.normalise();
}

}  // namespace gaussgap::fokker_planck
