#include "transport/maps.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "transport/envelope.hpp"
#include "transport/rounding.hpp"

namespace gaussgap::transport {
namespace {

double fraction_of_total(Mass mass) { return static_cast<double>(mass) / total_mass; }

std::vector<Shipment> shipments(const Plan& plan) {
  std::vector<Shipment> shipments;
  shipments.reserve(plan.size());
  for (const Flow& flow : plan) {
    if (flow.mass > 0)
      shipments.push_back({flow.source, flow.target, fraction_of_total(flow.mass)});
  }
  std::ranges::sort(shipments, [](const Shipment& first, const Shipment& second) {
    return std::tie(first.source, first.target) < std::tie(second.source, second.target);
  });
  return shipments;
}

/// For each cell in turn that has no potential, the largest one that those of the other side
/// allow, and the cell that limits it.
Buffer<Minimum> best_partners(const Lattice& lattice, std::span<const Cost> own,
                              std::span<const Cost> others) {
  Buffer<Cell> empty;
  Buffer<Cell> cells;
  Buffer<Cost> heights;
  for (Cell cell = 0; cell < lattice.size(); ++cell) {
    if (own[cell] == -unreachable) empty.push_back(cell);
    if (others[cell] == -unreachable) continue;
    cells.push_back(cell);
    heights.push_back(-others[cell]);
  }
  if (empty.empty()) return {};
  Envelope envelope(lattice, cells, empty);
  envelope.transform(heights);
  Buffer<Minimum> partners(empty.size());
  for (std::size_t k = 0; k < empty.size(); ++k) {
    partners[k] = {envelope[k].value, cells[envelope[k].index]};
  }
  return partners;
}

std::vector<Cost> on_every_cell(const Lattice& lattice, std::vector<Cost> own,
                                std::span<const Cost> others) {
  const Buffer<Minimum> partners = best_partners(lattice, own, others);
  auto partner = partners.begin();
  for (Cost& potential : own) {
    if (potential == -unreachable) potential = (partner++)->value;
  }
  return own;
}

void add_potentials(const Grid& grid, const Problem& problem, const Solution& solution,
                    ExactResult& result) {
  const Lattice& lattice = problem.lattice;
  const std::vector<Cost> target =
      on_every_cell(lattice, solution.target_potential, solution.source_potential);
  const std::vector<Cost> source = on_every_cell(lattice, solution.source_potential, target);
  // The free constant makes the target's potential average about zero.
  Wide weighted = 0;
  for (Cell cell = 0; cell < lattice.size(); ++cell) {
    weighted += Wide{problem.target[cell]} * target[cell];
  }
  const auto mean = static_cast<Cost>(weighted / total_mass);
  const double unit = cost_unit(grid, lattice);
  result.source_potential.resize(lattice.size());
  result.target_potential.resize(lattice.size());
  for (Cell cell = 0; cell < lattice.size(); ++cell) {
    result.source_potential[cell] = unit * static_cast<double>(source[cell] + mean);
    result.target_potential[cell] = unit * static_cast<double>(target[cell] - mean);
  }
}

std::vector<double> barycentric_map(const Grid& grid, const Problem& problem,
                                    const Solution& solution) {
  const Lattice& lattice = problem.lattice;
  const Index dimension = grid.dimension();
  std::vector<double> map(lattice.size() * dimension);
  const auto add_step = [&](Cell source, Cell target, double share) {
    const Point from = lattice.point(source);
    const Point to = lattice.point(target);
    for (int axis = 0; axis < dimension; ++axis) {
      map[source * dimension + axis] += share * lattice.shortest(axis, to[axis] - from[axis]);
    }
  };
  for (const Flow& flow : solution.plan) {
    add_step(flow.source, flow.target,
             static_cast<double>(flow.mass) / static_cast<double>(problem.source[flow.source]));
  }
  const Buffer<Minimum> partners =
      best_partners(lattice, solution.source_potential, solution.target_potential);
  auto partner = partners.begin();
  for (Cell cell = 0; cell < lattice.size(); ++cell) {
    if (problem.source[cell] == 0) add_step(cell, (partner++)->index, 1);
    const Point point = lattice.point(cell);
    for (int axis = 0; axis < dimension; ++axis) {
      double& entry = map[cell * dimension + axis];
      entry = grid.axes[axis].centre(point[axis]) + entry * grid.axes[axis].spacing();
    }
  }
  return map;
}

}  // namespace

void describe_solution(const Grid& grid, const Problem& problem, const Solution& solution,
                       const ExactOptions& options, ExactResult& result) {
  if (options.plan) result.plan = shipments(solution.plan);
  if (options.potentials) add_potentials(grid, problem, solution, result);
  if (options.barycentric_map) result.barycentric_map = barycentric_map(grid, problem, solution);
}

}  // namespace gaussgap::transport
