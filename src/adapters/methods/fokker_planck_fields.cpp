#include "adapters/methods/fokker_planck_fields.hpp"

#include "fokker_planck/generator/domain.hpp"
#include "fokker_planck/generator/faces.hpp"

namespace gaussgap {

void write_centres(const Grid& grid, const Group& output) {
  const AxisNames names = grid_axes({}, grid);
  for (Index k = 0; k < grid.dimension(); ++k) {
    const Axis& axis = grid.axes[k];
    output.set(names[k], Vector(cell_centres({{axis}}, {0, axis.cells})), names[k]);
  }
}

FieldStack::FieldStack(const std::vector<Field>& padded, const fokker_planck::Domain& domain) {
  for (const Field& field : padded) {
    const Field inner = domain.crop(field);
    values.insert(values.end(), inner.values().begin(), inner.values().end());
    block = inner.block();
  }
  block.shape.insert(block.shape.begin(), std::ssize(padded));
  block.start.insert(block.start.begin(), 0);
  block.count.insert(block.count.begin(), std::ssize(padded));
}

void write_potential(const Dynamics& dynamics, const Field& like, const Group& output) {
  const Potential* potential = dynamics.potential();
  if (potential == nullptr) return;
  Field values = like.blank();
  like.ranks().agree([&] {
    evaluate([&](const PointsIn& points, const VectorOut& out) { potential->value(points, out); },
             values);
  });
  output.set_field("potential", values.values(), values.block(), grid_axes({}, like.grid()));
}

AxisNames grid_axes(AxisNames leading, const Grid& grid) {
  for (Index k = 0; k < grid.dimension(); ++k) leading.push_back(fmt::format("x{}", k));
  return leading;
}

void append_current(const fokker_planck::Solver& solver, const Group& output) {
  const FieldStack current(
      fokker_planck::currents(solver.generator(), solver.padded_mass(), solver.time()),
      solver.domain());
  output.append_field("current", current.values, current.block,
                      grid_axes({"mass_time", coordinate_axis}, solver.domain().grid()));
}

}  // namespace gaussgap
