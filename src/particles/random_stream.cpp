#include "particles/random_stream.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "numerics/simd/vector_math.hpp"
#include "particles/threefry.hpp"

// The transforms work in single precision, which doubles the width of the vectors and biases no
// moment by more than 1e-7. They call no library, so every processor gives the same bits.
namespace gaussgap {
namespace {

/// A counter gives four words, and so a group of counters one word for each of its particles.
constexpr int lanes = particle_alignment / 4;
using Words = std::uint32_t[4][lanes];

struct Address {
  std::uint64_t seed;
  std::uint32_t use;
  std::uint32_t coordinate;
  std::uint64_t draw;
};

[[gnu::always_inline]] inline void draw_lane(const Address& address, std::uint32_t counter,
                                             int lane, Words& words) {
  const FourWords result =
      threefry({counter, std::uint32_t(address.draw), std::uint32_t(address.draw >> 32U), 0},
               {std::uint32_t(address.seed), std::uint32_t(address.seed >> 32U), address.use,
                address.coordinate});
  words[0][lane] = result[0];
  words[1][lane] = result[1];
  words[2][lane] = result[2];
  words[3][lane] = result[3];
}

[[gnu::always_inline]] inline void draw_words(const Address& address, Index first, Words& words) {
  const auto first_counter = static_cast<std::uint32_t>(first / 4);
#pragma omp simd
  for (int lane = 0; lane < lanes; ++lane) draw_lane(address, first_counter + lane, lane, words);
}

[[gnu::always_inline]] inline float to_float(std::uint32_t below_2_to_31) {
  return static_cast<float>(static_cast<std::int32_t>(below_2_to_31));
}

/// Minus the logarithm of a uniform of 39 bits: 31 of `high` and the last 8 of `low`.
[[gnu::always_inline]] inline float exponential(std::uint32_t high, std::uint32_t low) {
  const float uniform =
      (to_float(high >> 1U) + (to_float(low & 0xFFU) + 0.5F) * 0x1p-8F) * 0x1p-31F;
  // uniform = 2^exponent m with m^2 between 1/2 and 2, and log m = 2 atanh(t).
  const auto bits = std::bit_cast<std::int32_t>(uniform);
  const std::int32_t exponent = (bits - std::bit_cast<std::int32_t>(0.70710678F)) >> 23;
  const auto m = std::bit_cast<float>(bits - exponent * (1 << 23));
  const float t = (m - 1) / (m + 1);
  const float s = t * t;
  return static_cast<float>(-exponent) * std::numbers::ln2_v<float> -
         t * (2 + s * (2.F / 3 + s * (2.F / 5 + s * (2.F / 7 + s * (2.F / 9)))));
}

/// Box and Muller's transform. Two bits choose the signs and 22 an angle pi / 4 + x with
/// |x| < pi / 4, where short Taylor series serve.
[[gnu::always_inline]] inline void to_normals(const std::uint32_t* high, const std::uint32_t* low,
                                              double scale, double* normals) {
#pragma omp simd
  for (int lane = 0; lane < lanes; ++lane) {
    const std::uint32_t word = low[lane];
    const float x =
        (to_float(word >> 10U) + (0.5F - 0x1p21F)) * (0x1p-23F * std::numbers::pi_v<float>);
    const float s = x * x;
    const float sine =
        x * (1 + s * (-1.F / 6 + s * (1.F / 120 + s * (-1.F / 5040 + s * (1.F / 362880)))));
    const float cosine = 1 + s * (-1.F / 2 + s * (1.F / 24 + s * (-1.F / 720 + s * (1.F / 40320))));
    const double radius = scale * std::sqrt(exponential(high[lane], word));
    normals[lane] = radius * std::bit_cast<float>(std::bit_cast<std::uint32_t>(cosine - sine) ^
                                                  (word >> 8U << 31U));
    normals[lanes + lane] =
        radius *
        std::bit_cast<float>(std::bit_cast<std::uint32_t>(cosine + sine) ^ (word >> 9U << 31U));
  }
}

GAUSSGAP_VECTORISED void fill_normals(Address address, Index first, Index count, double scale,
                                      double* values) {
  // Words and normals in separate passes, so that several groups are in flight at once.
  constexpr Index most_groups = 8;
  for (Index begin = 0; begin < count; begin += most_groups * particle_alignment) {
    const Index groups = std::min(most_groups, (count - begin - 1) / particle_alignment + 1);
    Words words[most_groups];
    for (Index k = 0; k < groups; ++k) {
      draw_words(address, first + begin + k * particle_alignment, words[k]);
    }
    for (Index k = 0; k < groups; ++k) {
      const Index row = begin + k * particle_alignment;
      const bool whole = row + particle_alignment <= count;
      double spare[particle_alignment];
      double* const normals = whole ? values + row : spare;
      to_normals(words[k][0], words[k][1], scale, normals);
      to_normals(words[k][2], words[k][3], scale, normals + 2 * lanes);
      if (!whole) std::copy_n(spare, count - row, values + row);
    }
  }
}

GAUSSGAP_VECTORISED void fill_log_uniforms(Address address, Index first, Index count,
                                           double* values) {
  for (Index row = 0; row < count; row += particle_alignment) {
    Words words;
    draw_words(address, first + row, words);
    double logarithms[particle_alignment];
    for (int k = 0; k < 4; ++k) {
#pragma omp simd
      for (int lane = 0; lane < lanes; ++lane) {
        logarithms[k * lanes + lane] = -exponential(words[k][lane], 0x80U);
      }
    }
    std::copy_n(logarithms, std::min(particle_alignment, count - row), values + row);
  }
}

}  // namespace

void RandomStream::normals(Index draw, Index first, MatrixOut values, double scale) const {
  for (Index j = 0; j < values.cols(); ++j) {
    fill_normals({seed_, std::uint32_t(use_), std::uint32_t(j), std::uint64_t(draw)}, first,
                 values.rows(), scale, values.col(j).data());
  }
}

void RandomStream::log_uniforms(Index draw, Index first, VectorOut values) const {
  fill_log_uniforms({seed_, std::uint32_t(use_), 0, std::uint64_t(draw)}, first, values.size(),
                    values.data());
}

}  // namespace gaussgap
