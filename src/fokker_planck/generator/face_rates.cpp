#include "fokker_planck/generator/face_rates.hpp"

#include <cmath>

#include "numerics/simd/vector_math.hpp"

namespace gaussgap::fokker_planck {

GAUSSGAP_VECTORISED void face_rates(RateScheme scheme, double* push, double* spread, double* work,
                                    Index count) {
  const bool midpoint = scheme == RateScheme::midpoint;
  const double share = midpoint ? 0.5 : 1.0;
  const auto peclet = [&](Index i) { return std::abs(push[i]) / std::max(spread[i], 1e-300); };
  for (Index i = 0; i < count; ++i) work[i] = -share * peclet(i);
  vector_math::exp({work, static_cast<std::size_t>(count)});
#pragma omp simd
  for (Index i = 0; i < count; ++i) {
    const double z = peclet(i);
    const double square = z * z;
    const double series =
        1 + z / 2 +
        square * (1. / 12 + square * (-1. / 720 + square * (1. / 30240 - square / 1209600)));
    const double fitted = z < 0.1 ? spread[i] * series : std::abs(push[i]) / (1 - work[i]);
    const double downhill = midpoint ? spread[i] / work[i] : fitted;
    const double uphill = (midpoint ? spread[i] : downhill) * work[i];
    const bool rises = push[i] < 0;
    push[i] = rises ? uphill : downhill;
    spread[i] = rises ? downhill : uphill;
  }
}

}  // namespace gaussgap::fokker_planck
