#include "fokker_planck/resolvent/multigrid.hpp"

#include "fokker_planck/generator/patch.hpp"
#include "parallel/petsc_log.hpp"

namespace gaussgap::fokker_planck {
namespace {

/// So many states are eliminated in a small part of the time of the levels above.
constexpr double coarsest_states = 600;
constexpr double coarsest_states_per_rank = 4;
/// Keeps every share of an aggregate, and every flow, within the range of the reals.
constexpr double least_weight = 1e-230;
/// Gauss-Seidel sweeps that fill the empty cells beside the masses, and smooth their rounding.
constexpr int weight_sweeps = 4;

/// Positive masses, with the ghosts', that have the shape of R typical at the scale of a few cells.
std::vector<double> smoothed_weights(const Links& links, double shift, Field typical) {
  typical.vector() = typical.vector().cwiseMax(least_weight);
  relax(links, shift, weight_sweeps, typical);
  std::vector<double> weights(links.size_with_ghosts());
  std::ranges::transform(typical.values(), weights.begin(),
                         [](double mass) { return std::max(mass, least_weight); });
  links.fetch_ghosts(weights);
  return weights;
}

void require_markov(const Links& links) {
  bool negative = false;
  for (Index state = 0; state < links.size(); ++state) {
    for (const Links::Link& link : links.of(state)) negative = negative || link.inward < 0;
  }
  if (!links.ranks().any(negative)) return;
  throw InputError("multigrid needs rates that are not negative; use fewer cells");
}

/// Connects a level of a PCMG to the one below. Its vectors are divided by `scales`, if any.
void set_transfers(PC multigrid, PetscInt level, const Aggregation& below,
                   std::span<const double> scales) {
  const Communicator& ranks = below.links().ranks();
  const auto fine = std::ssize(below.aggregates());
  const Index coarse = below.links().size();
  const auto scale = [scales](Index state) { return scales.empty() ? 1 : scales[state]; };
  const auto sum = [&below, scale, fine, coarse](const double* in, double* out) {
    std::fill_n(out, coarse, 0.0);
    for (Index i = 0; i < fine; ++i) out[below.aggregates()[i]] += in[i] * scale(i);
  };
  std::vector<double> shares = below.shares();
  for (Index i = 0; i < fine; ++i) shares[i] /= scale(i);
  auto spread = [&below, shares = std::move(shares), fine](const double* in, double* out) {
    for (Index i = 0; i < fine; ++i) out[i] = shares[i] * in[below.aggregates()[i]];
  };
  check_petsc(PCMGSetRestriction(multigrid, level, shell_matrix(ranks, coarse, fine, sum)));
  check_petsc(
      PCMGSetInterpolation(multigrid, level, shell_matrix(ranks, fine, coarse, std::move(spread))));
}

/// Makes a level's solver apply its preconditioner once, and returns that.
PC use_once(PC multigrid, PetscInt level, Mat matrix, KSPType method) {
  KSP solver = nullptr;
  PC preconditioner = nullptr;
  check_petsc(PCMGGetSmoother(multigrid, level, &solver));
  check_petsc(KSPSetOperators(solver, matrix, matrix));
  check_petsc(KSPSetType(solver, method));
  check_petsc(KSPSetTolerances(solver, PETSC_DEFAULT, PETSC_DEFAULT, PETSC_DEFAULT, 1));
  check_petsc(KSPGetPC(solver, &preconditioner));
  return preconditioner;
}

}  // namespace

void relax(const Links& links, double shift, int sweeps, Field& masses) {
  const FlushSubnormals flush;
  const std::span<double> given = masses.values();
  std::vector<double> values(links.size_with_ghosts());
  std::ranges::copy(given, values.begin());
  for (int sweep = 0; sweep < sweeps; ++sweep) {
    links.fetch_ghosts(values);
    for (Index i = 0; i < links.size(); ++i) {
      const Index state = sweep % 2 == 0 ? i : links.size() - 1 - i;
      double inflow = shift * given[state];
      for (const Links::Link& link : links.of(state)) inflow += link.inward * values[link.other];
      values[state] = inflow / (shift + links.exit_rate(state));
    }
  }
  std::copy_n(values.begin(), given.size(), given.begin());
}

Multigrid::Multigrid(const Links& links, double shift, const Field& typical,
                     std::span<const double> scales, Mat matrix, PC preconditioner) {
  const LoggedEvent event(LogEvent::coarsen);
  const FlushSubnormals flush;
  require_markov(links);
  const Communicator& ranks = links.ranks();
  levels_.emplace_back(links, smoothed_weights(links, shift, typical), Places::of(typical.box()));
  const double few = std::max(coarsest_states, coarsest_states_per_rank * ranks.size());
  while (ranks.sum(static_cast<double>(levels_.back().links().size())) > few &&
         ranks.any(levels_.back().places().box.size() > 1)) {
    const Aggregation& above = levels_.back();
    levels_.emplace_back(above.links(), above.weights(), above.places());
  }

  const auto finest = static_cast<PetscInt>(levels_.size());
  check_petsc(PCSetType(preconditioner, PCMG));
  check_petsc(PCSetUseAmat(preconditioner, PETSC_FALSE));
  check_petsc(PCMGSetLevels(preconditioner, finest + 1, nullptr));
  OwnedMat coarser;
  for (PetscInt level = finest; level > 0; --level) {
    check_petsc(PCSetType(use_once(preconditioner, level, matrix, KSPRICHARDSON), PCSOR));
    const Aggregation& below = levels_[finest - level];
    set_transfers(preconditioner, level, below, std::exchange(scales, {}));
    matrix = coarser = below.links().shifted_matrix(shift, {});
  }
  const Links& last = levels_.back().links();
  const Grid line{{Axis{.cells = last.size()}}};
  coarsest_.emplace(last, shift, line, Box::of(line));
  make_shell(use_once(preconditioner, 0, matrix, KSPPREONLY), "elimination without subtractions",
             [this](const double* in, double* out) { coarsest_->solve(in, out); });
}

}  // namespace gaussgap::fokker_planck
