#include "grid/log_blur.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "numerics/simd/vector_math.hpp"

// A block of neighbouring outputs shares one set of exponentials, those of its middle output,
// which the others tilt by tabulated factors. The inputs that matter move monotonically with the
// output, so bisection finds each block's window.
namespace gaussgap {
namespace {

/// Terms this far below the largest, in logarithm, are left out.
constexpr double negligible = 25;
/// With tilts within exp(+-200), weights floored at exp(-450) neither matter nor underflow.
constexpr double largest_tilt = 200;
constexpr double smallest_weight = -450;
constexpr Index block_outputs = 16;
constexpr double block_width = 8;

/// `Lanes` lines of the array, interleaved.
struct Tile {
  std::vector<double> in;
  std::vector<double> weights;
  std::vector<double> sums;
  std::vector<double> offsets;
};

/// The exponents of an output at `position` go to tile.weights; returns each lane's largest.
template <Index Lanes>
[[gnu::always_inline]] inline std::array<double, Lanes> exponents(const LogBlur::Pass& pass,
                                                                  Tile& tile, double position,
                                                                  Range window) {
  std::array<double, Lanes> largest;
  largest.fill(std::numeric_limits<double>::lowest());
  const double* in = tile.in.data();
  double* weights = tile.weights.data();
  for (Index j = window.begin; j < window.end; ++j) {
    const double offset = position - pass.sources[j];
    const double cost = offset * offset / 2;
#pragma omp simd
    for (Index lane = 0; lane < Lanes; ++lane) {
      const double exponent = in[j * Lanes + lane] - cost;
      weights[j * Lanes + lane] = exponent;
      largest[lane] = exponent > largest[lane] ? exponent : largest[lane];
    }
  }
  return largest;
}

/// The part of `window` that matters to an output at `position`.
template <Index Lanes>
GAUSSGAP_VECTORISED Range narrow(const LogBlur::Pass& pass, Tile& tile, double position,
                                 Range window) {
  const auto largest = exponents<Lanes>(pass, tile, position, window);
  const auto ignorable = [&](Index j) {
    double excess = -2 * negligible;
#pragma omp simd reduction(max : excess)
    for (Index lane = 0; lane < Lanes; ++lane) {
      const double below = tile.weights[j * Lanes + lane] - largest[lane];
      excess = below > excess ? below : excess;
    }
    return excess < -negligible;
  };
  while (window.size() > 1 && ignorable(window.begin)) ++window.begin;
  while (window.size() > 1 && ignorable(window.end - 1)) --window.end;
  return window;
}

template <Index Lanes>
GAUSSGAP_VECTORISED void sum_block(const LogBlur::Pass& pass, Tile& tile, Range block,
                                   Range window) {
  const Index middle = block.begin + block.size() / 2;
  const Index pivot = window.begin + window.size() / 2;
  const double position = pass.outputs[middle];
  const auto largest = exponents<Lanes>(pass, tile, position, window);
  double* weights = tile.weights.data() + window.begin * Lanes;
  for (Index j = 0; j < window.size(); ++j) {
#pragma omp simd
    for (Index lane = 0; lane < Lanes; ++lane) {
      const double exponent = weights[j * Lanes + lane] - largest[lane];
      weights[j * Lanes + lane] = exponent > smallest_weight ? exponent : smallest_weight;
    }
  }
  vector_math::exp({weights, static_cast<std::size_t>(window.size() * Lanes)});

  // Four outputs at a time hide the latency of the additions; the last may be repeated.
  constexpr Index together = 4;
  const double* tilts = pass.tilts.data() + pass.reach;
  for (Index first = block.begin; first < block.end; first += together) {
    std::array<Index, together> shifts;
    for (Index k = 0; k < together; ++k) shifts[k] = std::min(first + k, block.end - 1) - middle;
    std::array<std::array<double, Lanes>, together> sums{};
    for (Index j = 0; j < window.size(); ++j) {
#pragma GCC unroll 4
      for (Index k = 0; k < together; ++k) {
        const double tilt = tilts[shifts[k] * (window.begin + j - pivot)];
#pragma omp simd
        for (Index lane = 0; lane < Lanes; ++lane)
          sums[k][lane] += tilt * weights[j * Lanes + lane];
      }
    }
#pragma GCC unroll 4
    for (Index k = 0; k < together; ++k) {
      const double shift = static_cast<double>(shifts[k]) * pass.output_step;
      const double cost = shift * (shift / 2 + position - pass.sources[pivot]);
      double* sum = tile.sums.data() + (middle + shifts[k]) * Lanes;
      double* offset = tile.offsets.data() + (middle + shifts[k]) * Lanes;
#pragma omp simd
      for (Index lane = 0; lane < Lanes; ++lane) {
        sum[lane] = sums[k][lane];
        offset[lane] = largest[lane] - cost;
      }
    }
  }
}

template <Index Lanes>
void sum_outputs(const LogBlur::Pass& pass, Tile& tile, Range block, Range window) {
  const bool small = block.size() <= block_outputs ||
                     static_cast<double>(block.size()) * pass.output_step <= block_width;
  if (small && (block.size() / 2) * (window.size() / 2) <= pass.reach) {
    sum_block<Lanes>(pass, tile, block, window);
    return;
  }
  const Index middle = block.begin + block.size() / 2;
  const Range cut = narrow<Lanes>(pass, tile, pass.outputs[middle] - pass.output_step / 2, window);
  sum_outputs<Lanes>(pass, tile, {block.begin, middle}, {window.begin, cut.end});
  sum_outputs<Lanes>(pass, tile, {middle, block.end}, {cut.begin, window.end});
}

/// Blurs along the slowest axis, which becomes the fastest.
template <Index Lanes>
void rotate(const LogBlur::Pass& pass, std::span<const double> in, std::vector<double>& out) {
  const Index sources = std::ssize(pass.sources);
  const Index outputs = std::ssize(pass.outputs);
  const Index lines = std::ssize(in) / pass.cells;
  out.resize(lines * outputs);
  Tile tile{std::vector<double>(sources * Lanes), std::vector<double>(sources * Lanes),
            std::vector<double>(outputs * Lanes), std::vector<double>(outputs * Lanes)};
  for (Index next = 0; next < lines; next += Lanes) {
    const Index first = std::min(next, lines - Lanes);
    for (Index image = 0; image < sources; image += pass.cells) {
      for (Index j = 0; j < pass.cells; ++j) {
        std::copy_n(&in[j * lines + first], Lanes, &tile.in[(image + j) * Lanes]);
      }
    }
    Range window{0, sources};
    if (sources > pass.cells) {
      window = {narrow<Lanes>(pass, tile, pass.outputs.front(), window).begin,
                narrow<Lanes>(pass, tile, pass.outputs.back(), window).end};
    }
    sum_outputs<Lanes>(pass, tile, {0, outputs}, window);
    vector_math::log(tile.sums);
    for (Index lane = 0; lane < Lanes; ++lane) {
      double* line = &out[(first + lane) * outputs];
      for (Index i = 0; i < outputs; ++i) {
        line[i] = tile.sums[i * Lanes + lane] + tile.offsets[i * Lanes + lane];
      }
    }
  }
}

LogBlur::Pass make_pass(const Axis& from, const Axis& to, double variance) {
  const double deviation = std::sqrt(variance);
  LogBlur::Pass pass;
  pass.cells = from.cells;
  const double source_step = from.spacing() / deviation;
  pass.output_step = to.spacing() / deviation;
  const Index images = from.periodic() ? from.cells : 0;
  for (Index j = -images; j < from.cells + images; ++j) {
    pass.sources.push_back(static_cast<double>(j) * source_step);
  }
  const double start = (to.centre(0) - from.centre(0)) / deviation;
  for (Index i = 0; i < to.cells; ++i) {
    pass.outputs.push_back(start + static_cast<double>(i) * pass.output_step);
  }
  const double rate = source_step * pass.output_step;
  const double widest_block = std::max<double>(block_outputs, block_width / pass.output_step);
  const double needed = std::min(widest_block, static_cast<double>(to.cells)) *
                        static_cast<double>(pass.sources.size()) / 4;
  pass.reach = static_cast<Index>(std::min({largest_tilt / rate, needed, 65536.0}));
  for (Index k = -pass.reach; k <= pass.reach; ++k) {
    pass.tilts.push_back(static_cast<double>(k) * rate);
  }
  vector_math::exp(pass.tilts);
  return pass;
}

}  // namespace

LogBlur::LogBlur(const Grid& from, const Grid& to, std::span<const double> variances) {
  for (Index axis = 0; axis < from.dimension(); ++axis) {
    passes_.push_back(make_pass(from.axes[axis], to.axes[axis], variances[axis]));
  }
}

void LogBlur::apply(std::span<const double> in, std::vector<double>& out) {
  constexpr Index lanes = 8;
  Index remaining = std::ssize(passes_);
  for (const Pass& pass : passes_) {
    std::vector<double>& result = --remaining % 2 == 0 ? out : between_;
    if (std::ssize(in) >= lanes * pass.cells) {
      rotate<lanes>(pass, in, result);
    } else {
      rotate<1>(pass, in, result);
    }
    in = result;
  }
}

}  // namespace gaussgap
