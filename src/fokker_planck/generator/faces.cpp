#include "fokker_planck/generator/faces.hpp"

#include <cmath>

#include "fokker_planck/generator/petsc_operators.hpp"
#include "fokker_planck/resolvent/links.hpp"
#include "grid/transfer.hpp"

namespace gaussgap::fokker_planck {
namespace {

/// Calls visit(cell, axis, side, mass, neighbour's mass) at each face of each local cell.
template <class Visit>
void for_each_face(const Field& mass, Visit visit) {
  const Box box = mass.box();
  const Border border(mass);
  for_each_cell(box, [&](const Cell& cell) {
    const Index offset = box.offset(cell);
    for (Index k = 0; k < box.dimension; ++k) {
      const Axis& axis = mass.grid().axes[k];
      for (const int side : {0, 1}) {
        Cell other = cell;
        other[k] += 2 * side - 1;
        const bool past_end = other[k] < 0 || other[k] == axis.cells;
        if (past_end && (!axis.periodic() || axis.cells == 1)) continue;
        visit(cell, k, side, mass.values()[offset], border.at(other));
      }
    }
  });
}

/// The net flow along each link counts half at either end.
std::vector<Field> currents_by_links(const Generator& generator, const Field& mass, double time) {
  const Links links(assemble_generator(generator, mass, time), mass.ranks());
  const auto with_ghosts = [&](std::span<const double> own) {
    std::vector<double> values(own.begin(), own.end());
    values.resize(links.size_with_ghosts());
    links.fetch_ghosts(values);
    return values;
  };
  const std::vector<double> masses = with_ghosts(mass.values());
  const Matrix centres = cell_centres(mass.grid(), mass.box(), {0, links.size()});
  const double volume = mass.grid().cell_volume();
  std::vector<Field> components(centres.cols(), mass.blank());
  for (Index k = 0; k < centres.cols(); ++k) {
    const Axis& axis = mass.grid().axes[k];
    const double period = axis.periodic() ? axis.upper - axis.lower : HUGE_VAL;
    const std::vector<double> places = with_ghosts({centres.col(k).data(), mass.values().size()});
    for (Index cell = 0; cell < links.size(); ++cell) {
      for (const auto& [other, inward, outward] : links.of(cell)) {
        components[k].values()[cell] += (outward * masses[cell] - inward * masses[other]) *
                                        std::remainder(places[other] - places[cell], period) /
                                        (2 * volume);
      }
    }
  }
  return components;
}

}  // namespace

std::vector<Field> currents(const Generator& generator, const Field& mass, double time) {
  if (generator.wide() != nullptr) return currents_by_links(generator, mass, time);
  const Rates rates = generator.local_rates(mass, time);
  const Box box = mass.box();
  std::vector<Field> components(box.dimension, mass.blank());
  const double volume = mass.grid().cell_volume();
  for_each_face(mass, [&](const Cell& cell, Index axis, int side, double here, double there) {
    const Index offset = rates.patch().offset(cell);
    const Index other = offset + rates.patch().step(cell, axis, side);
    const double outward = rates.at(other, Rates::inward(axis, 1 - side)) * here -
                           rates.at(offset, Rates::inward(axis, side)) * there;
    components[axis].values()[box.offset(cell)] +=
        (side - 0.5) * outward * mass.grid().axes[axis].spacing() / volume;
  });
  return components;
}

Vector coarseness(const Field& mass) {
  Vector sums = Vector::Zero(mass.grid().dimension());
  for_each_face(mass, [&](const Cell& /*cell*/, Index axis, int side, double here, double there) {
    if (side == 1) sums[axis] += 4 * (here + there - 2 * std::sqrt(here * there));
  });
  mass.ranks().sum_in_place(as_span(sums));
  return sums.cwiseAbs().cwiseSqrt();
}

double mass_beside_gaps(const Field& mass) {
  double sum = 0;
  for_each_face(mass, [&](const Cell& /*cell*/, Index /*axis*/, int /*side*/, double here,
                          double there) { sum += there == 0 ? here : 0; });
  return mass.ranks().sum(sum);
}

}  // namespace gaussgap::fokker_planck
