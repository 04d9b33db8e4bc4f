#pragma once

#include "fokker_planck/solver.hpp"

namespace gaussgap::fokker_planck {

/// A solution exp(-(rate + i frequency) t) shape of the master equation.
struct Mode {
  double rate = 0;
  double frequency = 0;
  /// Its absolute values sum to 1. Of a complex pair, the one with the positive frequency holds
  /// the real part, and the other the imaginary part.
  Field shape;
};

/// The `count` modes that decay most slowly, the steady state first. A rate keeps its digits
/// however small it is. `log_steady` and the shapes are on the generator's grid. Collective.
std::vector<Mode> slowest_modes(const Generator& generator, const Field& log_steady, Index count,
                                double memory_bytes);

/// The share of a mode below and above an open box, one row an axis, in the norm in which the modes
/// of a potential are orthogonal. By Hadamard's formula, the walls move its rate by about that
/// share. Collective.
Matrix share_outside(const Domain& domain, const Mode& mode, const Field& log_steady);

}  // namespace gaussgap::fokker_planck
