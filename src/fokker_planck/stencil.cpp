#include "fokker_planck/stencil.hpp"

#include "parallel/vector_math.hpp"

namespace gaussgap::fokker_planck {
namespace {

template <Index dimension, bool with_source>
[[gnu::always_inline]] inline void multiply_row(const Product& product, const StencilRow& row) {
  constexpr Index slots = 2 * dimension + 1;
  const double* __restrict line = product.probabilities + row.offset * slots;
  const double* __restrict in = product.in + row.offset;
  const double* __restrict source = product.source + row.offset;
  double* __restrict out = product.out + row.offset;
  const double weight = product.weight;
  const auto steps = row.steps;
  const Index length = row.length;
  for (Index first = 0; first < length; first += lanes, line += slots * lanes) {
#pragma omp simd
    for (Index lane = 0; lane < lanes; ++lane) {
      const Index i = first + lane;
      double sum = line[lane] * in[i];
      if constexpr (with_source) sum += weight * source[i];
      sum += line[(slots - 2) * lanes + lane] * in[i - 1] +
             line[(slots - 1) * lanes + lane] * in[i + 1];
#pragma GCC unroll 3
      for (Index k = 0; k < dimension - 1; ++k) {
        sum += line[(2 * k + 1) * lanes + lane] * in[i + steps[2 * k]] +
               line[(2 * k + 2) * lanes + lane] * in[i + steps[2 * k + 1]];
      }
      out[i] = sum;
    }
  }
}

template <Index dimension>
[[gnu::always_inline]] inline void multiply_rows_in(const Product& product,
                                                    std::span<const StencilRow> rows) {
  for (const StencilRow& row : rows) {
    if (product.weight != 0) {
      multiply_row<dimension, true>(product, row);
    } else {
      multiply_row<dimension, false>(product, row);
    }
    if (product.wrapped_length > 0 && row.length > 0) {
      double* out = product.out + row.offset;
      out[-1] = out[product.wrapped_length - 1];
      out[product.wrapped_length] = out[0];
    }
  }
}

}  // namespace

GAUSSGAP_VECTORISED void multiply_rows(const Product& product, std::span<const StencilRow> rows) {
  switch (product.dimension) {
    case 1:
      return multiply_rows_in<1>(product, rows);
    case 2:
      return multiply_rows_in<2>(product, rows);
    case 3:
      return multiply_rows_in<3>(product, rows);
    default:
      return multiply_rows_in<4>(product, rows);
  }
}

std::vector<double> poisson_weights(double mean, double tail) {
  constexpr double negligible = 1e-25;
  // Outward from the mode, since exp(-mean) may underflow.
  const auto mode = static_cast<Index>(mean);
  std::vector<double> weights(mode + 1);
  double sum = weights[mode] = 1;
  for (Index k = mode; k > 0 && weights[k] > negligible; --k) {
    sum += weights[k - 1] = weights[k] * static_cast<double>(k) / mean;
  }
  for (;;) {
    const double ratio = mean / static_cast<double>(weights.size());
    const double next = weights.back() * ratio;
    if (next <= tail * sum * (1 - ratio)) break;
    weights.push_back(next);
    sum += next;
  }
  for (double& weight : weights) weight /= sum;
  return weights;
}

}  // namespace gaussgap::fokker_planck
