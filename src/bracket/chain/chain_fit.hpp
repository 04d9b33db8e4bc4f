#pragma once

#include "bracket/chain/chain_form.hpp"
#include "bracket/map_path.hpp"

namespace gaussgap::bracket {

/// One step of the law of (T_1(z_1), ..., T_d(z_d)), with z normal and of correlation C. Each list
/// holds the terms of a polynomial in time. `maps` and `correlation` join exactly between steps.
struct ChainStep {
  TimeSpan span;
  std::vector<Matrix> maps;         ///< T_i less the origin, one site a column
  std::vector<Matrix> correlation;  ///< C - I, symmetric with a zero diagonal
  std::vector<Matrix> swirl;        ///< Omega, antisymmetric
  std::vector<Matrix> lines;        ///< two columns: mu less the origin, and l
};

struct ChainSteps {
  Vector origin;
  AxisBasis basis;  ///< beyond its box, each T_i goes on as a straight line
  Matrix kernel;    ///< takes a map's coefficients to those of its k
  std::vector<ChainStep> steps;

  void persist(State& state);
};

/// Follows each site's map under the mean pull of its neighbours, and the correlation that leaves
/// no affine defect. The path ends early if that fails or takes too long. Local to a rank.
ChainSteps fit_chain(const ChainForm& form, const Gaussian& start, double horizon);

}  // namespace gaussgap::bracket
