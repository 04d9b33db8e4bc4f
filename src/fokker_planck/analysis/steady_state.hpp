#pragma once

#include <optional>
#include <string>

#include "fokker_planck/analysis/gibbs.hpp"
#include "fokker_planck/solver.hpp"

// The law that the flow on a grid tends to. The solvers must not have advanced yet, and every
// function is collective.
namespace gaussgap::fokker_planck {

/// A grid's steady state cannot be solved for.
class NoSteadyState : public ComputeError {
 public:
  using ComputeError::ComputeError;
};

/// The normalised logarithms of its masses on the padded grid; minus infinity where they underflow.
/// A large grid is run to rest from the `guess`, whose wells must have their right weights.
Field steady_logarithms(const Solver& solver, double memory_bytes, const Start* guess = nullptr);

/// Those logarithms, or why the grid has none.
struct SteadyState {
  std::optional<Field> logarithms;
  std::string why_missing;
};

/// Along an open axis the steady state is the law on the whole line, so the margins must be all but
/// empty, and the box hold each heavy one of the `wells` of a potential. Without detailed balance
/// it has to be solved for, which is done only if `required` or if it takes under a second.
SteadyState steady_state(const Solver& solver, bool required, double memory_bytes,
                         const std::optional<std::vector<Well>>& wells = std::nullopt,
                         const Start* guess = nullptr);

}  // namespace gaussgap::fokker_planck
