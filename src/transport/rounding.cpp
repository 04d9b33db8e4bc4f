#include "transport/rounding.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/errors.hpp"
#include "transport/exact.hpp"
#include "transport/exchange.hpp"

namespace gaussgap::transport {
namespace {

// The extra digits keep the error of normalising below that of rounding to 2^-60.
using Extended = long double;
using PerAxis = std::array<Extended, 4>;
constexpr Extended extended_epsilon = std::numeric_limits<Extended>::epsilon();
/// Squared spacings that are meant to be equal often differ by this share.
constexpr Extended spacing_noise = 4e-15L;

/// Zero for an axis of one cell, along which nothing moves.
PerAxis squared_spacings(const Grid& grid) {
  PerAxis squares{};
  for (Index axis = 0; axis < grid.dimension(); ++axis) {
    const Extended spacing = grid.axes[axis].spacing();
    if (grid.axes[axis].cells > 1) squares[axis] = spacing * spacing;
  }
  return squares;
}

Extended longest_step(const Lattice& lattice, int axis) {
  return lattice.periodic[axis] ? lattice.extent[axis] / 2 : lattice.extent[axis] - 1;
}

void check_limits(const Grid& grid) {
  if (grid.dimension() < 1 || grid.dimension() > max_dimension) {
    throw InputError("exact W2 needs 1 to {} dimensions, not {}", max_dimension, grid.dimension());
  }
  double cells = 1;
  for (const Axis& axis : grid.axes) {
    if (axis.cells < 1) throw InputError("exact W2 needs at least one cell an axis");
    if (!(axis.spacing() >= 1e-100 && axis.spacing() <= 1e100)) {
      throw InputError("exact W2 needs spacings from 1e-100 to 1e100, not {}", axis.spacing());
    }
    cells *= static_cast<double>(axis.cells);
  }
  if (cells > max_cells) {
    throw InputError("exact W2 takes at most {} cells, not {:.0f}", max_cells, cells);
  }
}

/// Collective. Adds in fixed point, with 96 bits below the largest value, so the order is
/// immaterial.
Extended reproducible_sum(const Communicator& ranks, std::span<const double> values,
                          double largest) {
  constexpr int bits = 48;
  constexpr auto word = static_cast<double>(std::int64_t{1} << bits);
  // One factor could overflow.
  const int exponent = bits - std::ilogb(largest);
  const double factor = std::ldexp(1.0, exponent / 2);
  const double other_factor = std::ldexp(1.0, exponent - exponent / 2);
  Wide sum = 0;
  for (const double value : values) {
    const double scaled = value * factor * other_factor;
    const auto high = static_cast<std::int64_t>(scaled);
    sum += (Wide{high} << bits) +
           static_cast<std::int64_t>((scaled - static_cast<double>(high)) * word);
  }
  add_up(ranks, {&sum, 1});
  return std::ldexp(static_cast<Extended>(sum), -bits - exponent);
}

/// How far below `value` the optimum at the true spacings can lie.
///
/// For any unit, squares = unit * weights + rest. The plan minimises the first part, so only the
/// rest can be saved: all of it where it is positive, and where it is negative no more than the
/// largest mean squared step that an optimal plan could have along that axis allows.
Extended weight_gap(const Lattice& lattice, const PerAxis& squares, const PerAxis& moments,
                    Extended value) {
  Extended best = value;
  for (int exact = 0; exact < lattice.dimension; ++exact) {
    if (squares[exact] == 0) continue;
    const Extended unit = squares[exact] / lattice.weight[exact];
    Extended gap = 0;
    for (int axis = 0; axis < lattice.dimension; ++axis) {
      if (squares[axis] == 0) continue;
      const Extended rest = squares[axis] - unit * lattice.weight[axis];
      const Extended step = longest_step(lattice, axis);
      const Extended most = std::min(step * step, value / squares[axis]);
      gap += rest >= 0 ? rest * moments[axis] : -rest * std::max(most - moments[axis], Extended{0});
    }
    best = std::min(best, gap);
  }
  return best;
}

}  // namespace

RoundedMasses round_masses(const Communicator& ranks, std::span<const double> masses, Index first,
                           std::string_view name) {
  double own_largest = 0;
  RoundedMasses rounded;
  ranks.agree([&] {
    for (Index cell = 0; cell < std::ssize(masses); ++cell) {
      if (!(masses[cell] >= 0) || std::isinf(masses[cell])) {
        throw InputError("the {} mass of cell {} is {}; masses must be finite and not negative",
                         name, first + cell, masses[cell]);
      }
      own_largest = std::max(own_largest, masses[cell]);
    }
    rounded.masses.resize(masses.size());
  });
  const double largest = ranks.max(own_largest);
  if (largest == 0) throw InputError("the {} masses are all zero", name);

  const Extended scale = total_mass / reproducible_sum(ranks, masses, largest);
  // What rounding moves is counted upwards in these parts of a unit.
  constexpr double parts = 1 << 20;
  std::array<Wide, 2> sums{};
  auto& [total, moved] = sums;
  for (std::size_t cell = 0; cell < masses.size(); ++cell) {
    if (masses[cell] == 0) continue;
    const Extended exact = masses[cell] * scale;
    total += rounded.masses[cell] = std::llrint(exact);
    moved += static_cast<std::int64_t>(
                 parts * std::abs(static_cast<double>(exact - rounded.masses[cell]))) +
             1;
  }
  add_up(ranks, sums);
  const auto remainder = static_cast<Mass>(total_mass - total);
  if (ranks.min(own_largest == largest ? ranks.rank() : ranks.size()) == ranks.rank()) {
    rounded.masses[std::ranges::find(masses, largest) - masses.begin()] += remainder;
  }
  const Extended units = static_cast<Extended>(moved) / parts + std::abs(remainder);
  rounded.variation = static_cast<double>(units / 2 / total_mass + 4 * extended_epsilon);
  return rounded;
}

Lattice round_grid(const Grid& grid) {
  check_limits(grid);
  Lattice lattice;
  lattice.dimension = static_cast<int>(grid.dimension());
  const PerAxis squares = squared_spacings(grid);
  const Extended largest = *std::ranges::max_element(squares);
  Extended smallest = largest;
  Extended diameter = 0;
  for (int axis = 0; axis < lattice.dimension; ++axis) {
    const Index cells = grid.axes[axis].cells;
    lattice.extent[axis] = static_cast<Cell>(cells);
    // With two cells, both ways round are equally long.
    lattice.periodic[axis] = grid.axes[axis].periodic() && cells > 2;
    lattice.weight[axis] = 1;
    if (cells > 1) smallest = std::min(smallest, squares[axis]);
    diameter += squares[axis] * cells * cells;
  }
  if (smallest >= largest * (1 - spacing_noise)) return lattice;

  // Where it can be, the smallest weight is exact, since rounding matters least to the largest.
  constexpr Extended enough_digits = Cost{1} << 48;
  Extended scale = std::min(cost_limit / diameter, enough_digits / largest);
  if (scale * smallest >= 1) scale = std::floor(scale * smallest) / smallest;
  for (int axis = 0; axis < lattice.dimension; ++axis) {
    lattice.weight[axis] = std::max<Cost>(1, std::llrint(scale * squares[axis]));
  }
  return lattice;
}

double cost_unit(const Grid& grid, const Lattice& lattice) {
  const PerAxis squares = squared_spacings(grid);
  const auto widest = std::ranges::max_element(squares) - squares.begin();
  return static_cast<double>(squares[widest] / lattice.weight[widest]);
}

Distance measure_plan(const Communicator& ranks, const Grid& grid, const Lattice& lattice,
                      const Plan& plan, double variation) {
  std::array<Wide, 4> sums{};
  for (const Flow& flow : plan) {
    const Point from = lattice.point(flow.source);
    const Point to = lattice.point(flow.target);
    for (int axis = 0; axis < lattice.dimension; ++axis) {
      const Cost step = lattice.shortest(axis, to[axis] - from[axis]);
      sums[axis] += Wide{flow.mass} * (step * step);
    }
  }
  add_up(ranks, sums);
  const PerAxis squares = squared_spacings(grid);
  const auto widest = std::ranges::max_element(squares) - squares.begin();
  const Extended unit = squares[widest] / lattice.weight[widest];
  PerAxis moments{};
  Wide cost = 0;
  Extended value = 0;
  Extended diameter = 0;
  Extended misfit = 0;
  for (int axis = 0; axis < lattice.dimension; ++axis) {
    if (squares[axis] == 0) continue;
    moments[axis] = static_cast<Extended>(sums[axis]) / total_mass;
    cost += sums[axis] * lattice.weight[axis];
    value += squares[axis] * moments[axis];
    diameter += squares[axis] * longest_step(lattice, axis) * longest_step(lattice, axis);
    misfit = std::max(misfit, std::abs(squares[axis] / (unit * lattice.weight[axis]) - 1));
  }
  // Where the weights are as good as exact, the integer cost gives a value that is the same to the
  // last bit for every optimal plan.
  const bool exact_weights = misfit <= spacing_noise;
  if (exact_weights) value = unit * (static_cast<Extended>(cost) / total_mass);
  const Extended gap =
      (exact_weights ? misfit * value : weight_gap(lattice, squares, moments, value)) +
      diameter * variation + 4 * std::numeric_limits<double>::epsilon() * value;
  return {static_cast<double>(value), static_cast<double>(gap)};
}

}  // namespace gaussgap::transport
