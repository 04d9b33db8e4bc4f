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
/// The weights have settled when a cycle changes none by this factor, unless it is near that floor.
constexpr double settled_change = 1.3;
constexpr double least_settled_weight = 1e-180;
constexpr int most_weight_cycles = 80;

/// `values` has room for the ghosts.
void sweep(const Links& links, double shift, int sweeps, std::span<const double> given,
           std::span<double> values) {
  for (int pass = 0; pass < sweeps; ++pass) {
    links.fetch_ghosts(values);
    for (Index i = 0; i < links.size(); ++i) {
      const Index state = pass % 2 == 0 ? i : links.size() - 1 - i;
      double inflow = shift * given[state];
      for (const Links::Link& link : links.of(state)) inflow += link.inward * values[link.other];
      values[state] = inflow / (shift + links.exit_rate(state));
    }
  }
}

bool is_coarsest(const Aggregation& level) {
  const Communicator& ranks = level.links().ranks();
  const double few = std::max(coarsest_states, coarsest_states_per_rank * ranks.size());
  return ranks.sum(static_cast<double>(level.links().size())) <= few ||
         !ranks.any(level.places().box.size() > 1);
}

/// Aggregates are numbered much as their cells are, so as a line they have a narrow band.
Elimination eliminated(const Links& links, double shift) {
  const Grid line{{Axis{.cells = links.size()}}};
  return {links, shift, line, Box::of(line)};
}

/// One cycle towards R given that rescales each aggregate, and so subtracts nothing.
void improve_weights(const Links& links, double shift, const Places& places,
                     std::span<const double> given, std::vector<double>& weights) {
  const auto smooth = [&] {
    sweep(links, shift, 2, given, weights);
    for (double& weight : weights) weight = std::max(weight, least_weight);
    links.fetch_ghosts(weights);
  };
  smooth();
  const Aggregation below(links, weights, places);
  std::vector<double> sums(below.links().size());
  for (Index state = 0; state < links.size(); ++state)
    sums[below.aggregates()[state]] += given[state];
  std::vector<double> coarse = below.weights();
  if (is_coarsest(below)) {
    eliminated(below.links(), shift).solve(sums.data(), coarse.data());
    for (double& weight : coarse) weight *= shift;
  } else {
    improve_weights(below.links(), shift, below.places(), sums, coarse);
  }
  for (Index state = 0; state < links.size(); ++state) {
    weights[state] = below.shares()[state] * coarse[below.aggregates()[state]];
  }
  smooth();
}

/// R typical, with the ghosts', roughly but in every cell. With too little weight in a well that is
/// still all but empty, the coarse chains would lack its barrier and never let it fill.
std::vector<double> settled_weights(const Links& links, double shift, Field typical) {
  typical.vector() = typical.vector().cwiseMax(0);
  const Places places = Places::of(typical.box());
  std::vector<double> weights(links.size_with_ghosts());
  std::ranges::copy(typical.values(), weights.begin());
  for (int cycle = 0; cycle < most_weight_cycles; ++cycle) {
    const std::vector<double> before = weights;
    improve_weights(links, shift, places, typical.values(), weights);
    bool changed = false;
    for (Index state = 0; state < links.size(); ++state) {
      const auto [least, most] = std::minmax(before[state], weights[state]);
      changed = changed || !(most <= settled_change * least + least_settled_weight);
    }
    if (!links.ranks().any(changed)) return weights;
  }
  throw NoConvergence("the weights of the multigrid do not settle for the shift {:.2g}", shift);
}

void require_markov(const Links& links) {
  bool negative = false;
  for (Index state = 0; state < links.size(); ++state) {
    for (const Links::Link& link : links.of(state)) negative = negative || link.inward < 0;
  }
  if (!links.ranks().any(negative)) return;
  throw NoConvergence("multigrid needs rates that are not negative");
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

KSP solver_of(PC multigrid, PetscInt level) {
  KSP solver = nullptr;
  check_petsc(PCMGGetSmoother(multigrid, level, &solver));
  return solver;
}

PC preconditioner_of(KSP solver) {
  PC preconditioner = nullptr;
  check_petsc(KSPGetPC(solver, &preconditioner));
  return preconditioner;
}

}  // namespace

void smooth_by_gauss_seidel(PC multigrid) {
  PetscInt levels = 0;
  check_petsc(PCMGGetLevels(multigrid, &levels));
  for (PetscInt level = 1; level < levels; ++level) {
    KSP smoother = solver_of(multigrid, level);
    check_petsc(KSPSetType(smoother, KSPRICHARDSON));
    check_petsc(KSPSetTolerances(smoother, PETSC_DEFAULT, PETSC_DEFAULT, PETSC_DEFAULT, 1));
    check_petsc(PCSetType(preconditioner_of(smoother), PCSOR));
    check_petsc(KSPSetFromOptions(smoother));
  }
}

void relax(const Links& links, double shift, int sweeps, Field& masses) {
  const FlushSubnormals flush;
  std::vector<double> values(links.size_with_ghosts());
  std::ranges::copy(masses.values(), values.begin());
  sweep(links, shift, sweeps, masses.values(), values);
  std::copy_n(values.begin(), links.size(), masses.values().begin());
}

Multigrid::Multigrid(const Links& links, double shift, const Field& typical,
                     std::span<const double> scales, Mat matrix, PC preconditioner) {
  const LoggedEvent event(LogEvent::coarsen);
  const FlushSubnormals flush;
  require_markov(links);
  levels_.emplace_back(links, settled_weights(links, shift, typical), Places::of(typical.box()));
  while (!is_coarsest(levels_.back())) {
    const Aggregation& above = levels_.back();
    levels_.emplace_back(above.links(), above.weights(), above.places());
  }

  const auto finest = static_cast<PetscInt>(levels_.size());
  check_petsc(PCSetType(preconditioner, PCMG));
  check_petsc(PCSetUseAmat(preconditioner, PETSC_FALSE));
  check_petsc(PCMGSetLevels(preconditioner, finest + 1, nullptr));
  OwnedMat coarser;
  for (PetscInt level = finest; level > 0; --level) {
    check_petsc(KSPSetOperators(solver_of(preconditioner, level), matrix, matrix));
    const Aggregation& below = levels_[finest - level];
    set_transfers(preconditioner, level, below, std::exchange(scales, {}));
    matrix = coarser = below.links().shifted_matrix(shift, {});
  }
  coarsest_ = eliminated(levels_.back().links(), shift);
  smooth_by_gauss_seidel(preconditioner);
  check_petsc(KSPSetOperators(solver_of(preconditioner, 0), matrix, matrix));
  make_shell(preconditioner_of(solver_of(preconditioner, 0)), "elimination without subtractions",
             [this](const double* in, double* out) { coarsest_->solve(in, out); });
}

}  // namespace gaussgap::fokker_planck
