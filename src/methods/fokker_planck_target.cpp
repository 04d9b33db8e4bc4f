#include "methods/fokker_planck_target.hpp"

#include <cmath>

#include "fokker_planck/domain.hpp"
#include "fokker_planck/faces.hpp"
#include "fokker_planck/spectrum.hpp"
#include "fokker_planck/steady_state.hpp"
#include "parallel/vector_math.hpp"

namespace gaussgap {
namespace fokker_planck_target {
namespace {

using namespace fokker_planck;

/// Fields without their margins, as one array with a new first axis.
struct Stack {
  std::vector<double> values;
  Block block;

  Stack(const std::vector<Field>& padded, const Domain& domain) {
    for (const Field& field : padded) {
      const Field inner = domain.crop(field);
      values.insert(values.end(), inner.values().begin(), inner.values().end());
      block = inner.block();
    }
    block.shape.insert(block.shape.begin(), std::ssize(padded));
    block.start.insert(block.start.begin(), 0);
    block.count.insert(block.count.begin(), std::ssize(padded));
  }
};

void write_steady_state(const Solver& solver, Field steady, const Group& output) {
  const Domain& domain = solver.domain();
  vector_math::exp(steady.values());
  Field inner = domain.crop(steady);
  inner.normalise();
  output.set_field("steady_state", inner.values(), inner.block(), grid_axes({}, domain.grid()));
  if (solver.generator().reversible()) return;
  const Stack current(currents(solver.generator(), steady, 0), domain);
  output.set_field("steady_current", current.values, current.block,
                   grid_axes({coordinate_axis}, domain.grid()));
}

/// The share of a mode that lies outside the open box, in the norm in which the modes of a
/// potential are orthogonal. By Hadamard's formula, the walls move its rate by about that share.
double share_outside(const Domain& domain, const Mode& mode, const Field& log_steady) {
  Field weights = mode.shape;
  for (std::size_t i = 0; i < weights.values().size(); ++i) {
    double& weight = weights.values()[i];
    const double logarithm = log_steady.values()[i];
    weight = std::isfinite(logarithm) ? 2 * std::log(std::abs(weight)) - logarithm : -HUGE_VAL;
  }
  normalise_logarithms(weights);
  vector_math::exp(weights.values());
  return std::min(domain.outside(marginals(weights)).sum(), 1.0);
}

void write_wall_errors(const Domain& domain, const std::vector<Mode>& modes,
                       const Field& log_steady, const Group& output) {
  Vector errors(std::ssize(modes));
  std::optional<Index> first_moved;
  for (Index i = 0; i < errors.size(); ++i) {
    errors[i] = modes[i].rate * share_outside(domain, modes[i], log_steady);
    if (!first_moved && errors[i] > 1e-3 * modes[i].rate) first_moved = i;
  }
  output.set("eigenvalue_box_error", errors, "mode");
  if (!first_moved) return;
  output.note(fmt::format(
      "Mode {} reaches outside the open box, which moves its rate by roughly {:.1g} "
      "(eigenvalue_box_error has all). Widen the box; if the rates keep falling, the spectrum on "
      "R^d is continuous there.",
      *first_moved, errors[*first_moved]));
}

void write_spectrum(const Solver& solver, const Field& log_steady, const FokkerPlanckCase& keys,
                    const Group& output) {
  std::vector<Mode> modes =
      slowest_modes(solver.generator(), log_steady, keys.eigenvalues, keys.options.memory_bytes);
  if (solver.domain().has_margins()) write_wall_errors(solver.domain(), modes, log_steady, output);
  Vector rates(keys.eigenvalues);
  Vector frequencies(keys.eigenvalues);
  std::vector<Field> shapes;
  for (Index i = 0; i < keys.eigenvalues; ++i) {
    rates[i] = modes[i].rate;
    frequencies[i] = modes[i].frequency;
    shapes.push_back(std::move(modes[i].shape));
  }
  output.set("eigenvalues", rates, "mode");
  output.set("frequencies", frequencies, "mode");
  const Stack stack(shapes, solver.domain());
  output.set_field("modes", stack.values, stack.block, grid_axes({"mode"}, solver.domain().grid()));
  if (keys.eigenvalues < 2) return;
  output.set("spectral_gap", rates[1]);
  output.note(fmt::format("Spectral gap: {:.6g}", rates[1]));
}

/// Gives cells at which a solved target underflows a finite logarithm, and returns the mass there.
double raise_underflows(Field& logarithms, const Field& mass) {
  double there = 0;
  for (std::size_t i = 0; i < mass.values().size(); ++i) {
    if (std::isfinite(logarithms.values()[i])) continue;
    logarithms.values()[i] = -1000;
    there += mass.values()[i];
  }
  return mass.ranks().sum(there);
}

}  // namespace
}  // namespace fokker_planck_target

GridTarget study_target(const fokker_planck::Solver& solver, const FokkerPlanckCase& keys,
                        const Group& output) {
  const bool required = keys.steady_state || keys.eigenvalues > 0;
  const auto steady = fokker_planck::steady_state(solver, required, keys.options.memory_bytes);
  if (!steady.logarithms) return {std::nullopt, steady.why_missing};
  if (keys.steady_state)
    fokker_planck_target::write_steady_state(solver, *steady.logarithms, output);
  if (keys.eigenvalues > 0)
    fokker_planck_target::write_spectrum(solver, *steady.logarithms, keys, output);

  Field logarithms = solver.domain().crop(*steady.logarithms);
  normalise_logarithms(logarithms);
  if (fokker_planck_target::raise_underflows(logarithms, solver.mass()) > 1e-14) {
    return {std::nullopt, "the flow starts where the steady state is zero in double precision"};
  }
  return {std::move(logarithms), {}};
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
  const fokker_planck_target::Stack current(
      fokker_planck::currents(solver.generator(), solver.padded_mass(), solver.time()),
      solver.domain());
  output.append_field("current", current.values, current.block,
                      grid_axes({"mass_time", coordinate_axis}, solver.domain().grid()));
}

}  // namespace gaussgap
