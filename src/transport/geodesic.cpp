#include "transport/geodesic.hpp"

#include <cmath>

#include "transport/rounding.hpp"

namespace gaussgap::transport {

std::vector<double> displacement_interpolation(const Grid& grid, std::span<const Shipment> plan,
                                               double time) {
  const Lattice lattice = round_grid(grid);
  std::vector<double> masses(lattice.size());
  for (const Shipment& shipment : plan) {
    const Point from = lattice.point(static_cast<Cell>(shipment.source));
    const Point to = lattice.point(static_cast<Cell>(shipment.target));
    Point below{};
    std::array<double, 4> beyond{};
    for (int axis = 0; axis < lattice.dimension; ++axis) {
      const double travelled = time * lattice.shortest(axis, to[axis] - from[axis]);
      below[axis] = from[axis] + static_cast<Cell>(std::floor(travelled));
      beyond[axis] = travelled - std::floor(travelled);
    }
    for (int corner = 0; corner < 1 << lattice.dimension; ++corner) {
      Cell cell = 0;
      double share = shipment.mass;
      for (int axis = 0; axis < lattice.dimension; ++axis) {
        const int upper = corner >> axis & 1;
        const Cell extent = lattice.extent[axis];
        cell = cell * extent + (below[axis] + upper + extent) % extent;
        share *= upper == 1 ? beyond[axis] : 1 - beyond[axis];
      }
      masses[cell] += share;
    }
  }
  return masses;
}

}  // namespace gaussgap::transport
