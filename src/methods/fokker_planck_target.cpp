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

void write_spectrum(const Solver& solver, const Field& log_steady, const FokkerPlanckCase& keys,
                    const Group& output) {
  std::vector<Mode> modes =
      slowest_modes(solver.generator(), log_steady, keys.eigenvalues, keys.options.memory_bytes);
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
