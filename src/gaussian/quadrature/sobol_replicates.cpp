#include <boost/random/sobol.hpp>
#include <cmath>
#include <cstdint>
#include <map>
#include <random>

#include "base/errors.hpp"
#include "gaussian/quadrature/quadrature_rules.hpp"
#include "numerics/special/normal.hpp"

namespace gaussgap {
namespace {

constexpr int replicate_count = 8;

/// Digitally shifted Sobol points and their mirror images, whitened.
QuadratureRule make_sobol_replicate(Index dimension, Index pairs, std::mt19937_64& random) {
  std::vector<std::uint64_t> shifts(dimension);
  for (std::uint64_t& shift : shifts) shift = random();
  boost::random::sobol sequence(dimension);
  Matrix nodes(2 * pairs, dimension);
  for (Index p = 0; p < pairs; ++p) {
    for (Index axis = 0; axis < dimension; ++axis) {
      // Boost omits the sequence's first point, the origin, without which the net is unbalanced.
      const std::uint64_t bits = (p == 0 ? 0 : sequence()) ^ shifts[axis];
      nodes(p, axis) = normal_quantile(std::ldexp(static_cast<double>(bits >> 12) + 0.5, -52));
      nodes(pairs + p, axis) = -nodes(p, axis);
    }
  }
  const SymmetricEigen spread = symmetric_eigen(nodes.transpose() * nodes / (2.0 * pairs));
  return {nodes * spread.with_values(spread.values.cwiseSqrt().cwiseInverse()),
          Vector::Constant(2 * pairs, 0.5 / pairs)};
}

}  // namespace

const std::vector<QuadratureRule>& sobol_replicates(Index dimension, Index samples,
                                                    Index least_pairs) {
  constexpr Index most_dimensions = 1000;
  if (dimension > most_dimensions) {
    throw ComputeError("quasi-Monte Carlo quadrature takes at most {} dimensions, not {}",
                       most_dimensions, dimension);
  }
  Index pairs = least_pairs > 0 ? least_pairs : dimension <= 16 ? 1024 : 512;
  while (pairs < 2 * dimension || 2 * pairs * replicate_count < samples) pairs *= 2;
  thread_local std::map<std::pair<Index, Index>, std::vector<QuadratureRule>> cache;
  std::vector<QuadratureRule>& replicates = cache[{dimension, pairs}];
  if (replicates.empty()) {
    std::mt19937_64 random(dimension);
    for (int i = 0; i < replicate_count; ++i) {
      replicates.push_back(make_sobol_replicate(dimension, pairs, random));
    }
  }
  return replicates;
}

}  // namespace gaussgap
