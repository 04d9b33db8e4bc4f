#include "particles/random_stream.hpp"

#include <Random123/philox.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "gaussian/products.hpp"
#include "parallel/vector_math.hpp"

namespace gaussgap {
namespace random_bits {
namespace {

// Each pair of words gives a uniform of 40 bits and an angle of 24. A counter gives two pairs.
constexpr Index most_pairs = 128;

struct Address {
  std::uint64_t seed;
  std::uint32_t use;
  Index draw;
  Index coordinate;
};

struct Pairs {
  alignas(32) double log_uniforms[most_pairs];
  alignas(32) std::int32_t angles[most_pairs];
};

[[gnu::always_inline]] inline double uniform_from(std::uint32_t high, std::uint32_t low) {
  const double fraction = (static_cast<std::int32_t>(low & 0xFFU) + 0.5) * 0x1p-8;
  return (static_cast<std::int32_t>(high) + 0x1p31 + fraction) * 0x1p-32;
}

/// Fills `count` pairs, rounded up to an even number, from the even index `first`.
GAUSSGAP_VECTORISED void draw_pairs(const Address& address, Index first, Index count,
                                    Pairs& pairs) {
  const philox4x32_key_t key{{std::uint32_t(address.seed), std::uint32_t(address.seed >> 32U)}};
  const auto first_counter = static_cast<std::uint32_t>(first / 2);
  const auto kind = static_cast<std::uint32_t>(address.coordinate) << 2U | address.use;
  const auto draw = static_cast<std::uint64_t>(address.draw);
  const auto counters = static_cast<int>((count + 1) / 2);
  for (int i = 0; i < counters; ++i) {
    const philox4x32_ctr_t counter{
        {first_counter + i, kind, std::uint32_t(draw), std::uint32_t(draw >> 32U)}};
    const philox4x32_ctr_t words = philox4x32_R(10, counter, key);
    pairs.log_uniforms[2 * i] = uniform_from(words.v[0], words.v[1]);
    pairs.log_uniforms[2 * i + 1] = uniform_from(words.v[2], words.v[3]);
    pairs.angles[2 * i] = static_cast<std::int32_t>(words.v[1] >> 8U);
    pairs.angles[2 * i + 1] = static_cast<std::int32_t>(words.v[3] >> 8U);
  }
  vector_math::log({pairs.log_uniforms, static_cast<std::size_t>(count)});
}

/// Box and Muller's transform. Two bits choose the signs and the rest an angle pi / 4 + x with
/// |x| < pi / 4, where short Taylor series serve.
GAUSSGAP_VECTORISED void to_normals(const Pairs& pairs, Index count, double* normals) {
#pragma omp simd
  for (Index i = 0; i < count; ++i) {
    const std::int32_t bits = pairs.angles[i];
    const double x = ((bits >> 2) + 0.5 - 0x1p21) * (0x1p-23 * std::numbers::pi);
    const double s = x * x;
    const double sine =
        x * (1 + s * (-1. / 6 + s * (1. / 120 +
                                     s * (-1. / 5040 + s * (1. / 362880 + s * (-1. / 39916800))))));
    const double cosine =
        1 +
        s * (-1. / 2 +
             s * (1. / 24 +
                  s * (-1. / 720 + s * (1. / 40320 + s * (-1. / 3628800 + s * (1. / 479001600))))));
    const double radius = std::sqrt(-pairs.log_uniforms[i]);
    normals[2 * i] = radius * (cosine - sine) * (1 - 2 * (bits & 1));
    normals[2 * i + 1] = radius * (cosine + sine) * (1 - (bits & 2));
  }
}

}  // namespace
}  // namespace random_bits

void RandomStream::normals(Index draw, Index first, MatrixOut values) const {
  random_bits::Pairs pairs;
  for (Index j = 0; j < values.cols(); ++j) {
    for_blocks({0, values.rows()}, 2 * random_bits::most_pairs, [&](Index row, Index count) {
      const Index pair_count = (count + 1) / 2;
      random_bits::draw_pairs({seed_, std::uint32_t(use_), draw, j}, (first + row) / 2, pair_count,
                              pairs);
      if (count % 2 == 0) return random_bits::to_normals(pairs, pair_count, &values(row, j));
      std::array<double, 2 * random_bits::most_pairs> one_too_many;
      random_bits::to_normals(pairs, pair_count, one_too_many.data());
      std::copy_n(one_too_many.begin(), count, &values(row, j));
    });
  }
}

void RandomStream::log_uniforms(Index draw, Index first, VectorOut values) const {
  random_bits::Pairs pairs;
  for_blocks({0, values.size()}, random_bits::most_pairs, [&](Index row, Index count) {
    random_bits::draw_pairs({seed_, std::uint32_t(use_), draw, 0}, first + row, count, pairs);
    std::copy_n(pairs.log_uniforms, count, &values[row]);
  });
}

}  // namespace gaussgap
