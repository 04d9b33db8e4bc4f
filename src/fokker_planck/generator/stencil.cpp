#include "fokker_planck/generator/stencil.hpp"

#include "numerics/simd/pack.hpp"
#include "numerics/simd/vector_math.hpp"

namespace gaussgap::fokker_planck {
namespace {

/// What a sweep may keep in flight, so that it stays in a core's share of the cache.
constexpr Index cache_bytes = 3 << 20;

/// One step, out = P in + weight source.
struct Product {
  const double* probabilities;
  const double* in;
  const double* source;
  double weight;
  double* out;
  Index wrapped_length;  ///< the cells in a row if it wraps, and otherwise 0
};

template <Index dimension, bool with_source>
[[gnu::always_inline]] inline void multiply_row(const Product& product, const StencilRow& row) {
  constexpr Index slots = 2 * dimension + 1;
  const double* line = product.probabilities + row.offset * slots;
  const double* in = product.in + row.offset;
  const double* source = product.source + row.offset;
  double* out = product.out + row.offset;
  const double weight = product.weight;
  const auto steps = row.steps;
  for (const double* end = in + row.length; in != end; line += slots * lanes) {
#pragma GCC unroll 2
    for (Index part = 0; part < lanes; part += pack_size) {
      const double* rates = line + part;
      Pack sum = pack(rates) * pack(in);
      if constexpr (with_source) sum += weight * pack(source);
      sum += pack(rates + (slots - 2) * lanes) * pack(in - 1) +
             pack(rates + (slots - 1) * lanes) * pack(in + 1);
#pragma GCC unroll 3
      for (Index k = 0; k < dimension - 1; ++k) {
        sum += pack(rates + (2 * k + 1) * lanes) * pack(in + steps[2 * k]) +
               pack(rates + (2 * k + 2) * lanes) * pack(in + steps[2 * k + 1]);
      }
      pack(out) = sum;
      in += pack_size;
      source += pack_size;
      out += pack_size;
    }
  }
}

template <Index dimension>
[[gnu::always_inline]] inline void multiply_rows(const Product& product,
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

template <Index dimension>
[[gnu::always_inline]] inline void run_sweep_in(const Sweep& sweep) {
  const Patch& patch = *sweep.patch;
  const Box& box = patch.box();
  const Index levels = std::ssize(sweep.weights);
  const Index rows_per_plane = std::ssize(sweep.rows) / (dimension > 1 ? box.count[0] : 1);
  const Index layers = dimension > 2 ? box.count[1] : 1;
  const Index rows_per_layer = rows_per_plane / layers;
  const Index plane_bytes = patch.stride(0) * (2 * dimension + 4) * Index{sizeof(double)};
  const Index fitting = std::max(levels, cache_bytes * layers / (plane_bytes * (levels + 2)));
  const bool in_strips = fitting < layers && !patch.wraps(1);
  const Index width = in_strips ? fitting : layers + levels;
  const Index height = in_strips ? 1 : std::max<Index>(1, (16 << 10) / plane_bytes);
  const Index wrapped_length = patch.wraps(dimension - 1) ? box.row_length() : 0;

  // Counted within the patch. A line is one plane, and a plane of two dimensions is one layer.
  const auto covered = [&](Index axis, Index level) {
    if (axis >= dimension - 1) return Range{0, 1};
    const Index begin = sweep.needed.start[axis] - box.start[axis];
    const Index beyond = levels - 1 - level;
    return Range{std::max<Index>(begin - beyond, 0),
                 std::min(begin + sweep.needed.count[axis] + beyond, box.count[axis])};
  };
  const Range planes = covered(0, 0);
  for (Index strip = 0; strip < layers + levels; strip += width) {
    for (Index wave = planes.begin; wave < planes.end + levels; wave += height) {
      for (Index level = 0; level < levels; ++level) {
        const Index first = std::max(wave - level, covered(0, level).begin);
        const Index end = std::min(wave + height - level, covered(0, level).end);
        const Index low = std::max(strip - level, covered(1, level).begin);
        const Index high = std::min(strip + width - level, covered(1, level).end);
        if (first >= end || low >= high) continue;
        multiply_rows<dimension>(
            {sweep.probabilities, sweep.arrays[level % 2], sweep.source,
             sweep.weights[levels - 1 - level], sweep.arrays[(level + 1) % 2], wrapped_length},
            {sweep.rows.data() + first * rows_per_plane + low * rows_per_layer,
             sweep.rows.data() + (end - 1) * rows_per_plane + high * rows_per_layer});
      }
    }
  }
}

}  // namespace

// The loops over planes are in here too: on some processors each change between vector
// instruction sets takes as long as a row.
GAUSSGAP_VECTORISED void run_sweep(const Sweep& sweep) {
  switch (sweep.patch->box().dimension) {
    case 1:
      return run_sweep_in<1>(sweep);
    case 2:
      return run_sweep_in<2>(sweep);
    case 3:
      return run_sweep_in<3>(sweep);
    default:
      return run_sweep_in<4>(sweep);
  }
}

}  // namespace gaussgap::fokker_planck
