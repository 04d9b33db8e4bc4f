#include "sweep/designs.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <boost/random/sobol.hpp>

#include "input/checksum.hpp"
#include "numerics/special/split_mix.hpp"

namespace gaussgap {
namespace {

constexpr int sobol_bits = 32;

std::uint64_t stream_of(std::uint64_t seed, const std::string& key) {
  return split_mix(split_mix(seed, 0), crc_of(key));
}

double unit_fraction(std::uint64_t bits) { return static_cast<double>(bits >> 11) * 0x1p-53; }

/// A permutation of [0, count): a Feistel network, applied until it lands in that range.
Index permuted(Index index, Index count, std::uint64_t stream) {
  // Small halves mix slowly, and would make some permutations much likelier than others.
  constexpr int least_half = 3;
  constexpr std::uint64_t rounds = 8;
  const int half = std::max<int>(least_half, (std::bit_width<std::uint64_t>(count - 1) + 1) / 2);
  const std::uint64_t mask = (std::uint64_t{1} << half) - 1;
  std::uint64_t bits = index;
  do {
    for (std::uint64_t round = 0; round < rounds; ++round) {
      const std::uint64_t low = bits & mask;
      bits = low << half | (bits >> half ^ (split_mix(stream, low * rounds + round) & mask));
    }
  } while (bits >= static_cast<std::uint64_t>(count));
  return static_cast<Index>(bits);
}

/// Flips each binary digit by a coin that the digits before it choose.
std::uint64_t owen_scrambled(std::uint64_t bits, std::uint64_t stream) {
  const std::uint64_t digits = std::uint64_t{1} << sobol_bits | bits >> sobol_bits;
  // The digits past the sequence's own are all 0, and become uniform.
  std::uint64_t flips = split_mix(stream, digits) >> sobol_bits;
  for (int k = 0; k < sobol_bits; ++k) {
    flips |= split_mix(stream, digits >> (sobol_bits - k)) >> 63 << (63 - k);
  }
  return bits ^ flips;
}

}  // namespace

DesignAxis random_axis(std::uint64_t seed, const std::string& key) {
  return [stream = stream_of(seed, key)](Index point) {
    return unit_fraction(split_mix(stream, point));
  };
}

DesignAxis latin_axis(std::uint64_t seed, const std::string& key, Index count) {
  return [within = random_axis(seed, key), order = stream_of(~seed, key), count](Index point) {
    return (static_cast<double>(permuted(point, count, order)) + within(point)) /
           static_cast<double>(count);
  };
}

std::vector<DesignAxis> sobol_axes(const std::vector<std::string>& keys, Index skip,
                                   std::optional<std::uint64_t> seed) {
  // Point n is the exclusive or of the directions that the bits of n's Gray code choose. That of
  // 2^(b + 1) - 1 has bit b alone, and Boost counts from the second point.
  std::vector<std::array<std::uint64_t, sobol_bits>> directions(keys.size());
  boost::random::sobol points(keys.size());
  for (int bit = 0; bit < sobol_bits; ++bit) {
    points.seed((std::uint64_t{2} << bit) - 2);
    for (auto& of_axis : directions) of_axis[bit] = points();
  }
  std::vector<DesignAxis> axes;
  for (std::size_t k = 0; k < keys.size(); ++k) {
    const std::uint64_t stream = stream_of(seed.value_or(0), keys[k]);
    axes.emplace_back([own = directions[k], skip, seed, stream](Index point) {
      const std::uint64_t number = point + skip;
      std::uint64_t bits = 0;
      for (std::uint64_t gray = number ^ number >> 1; gray != 0; gray &= gray - 1) {
        bits ^= own[std::countr_zero(gray)];
      }
      return unit_fraction(seed ? owen_scrambled(bits, stream) : bits);
    });
  }
  return axes;
}

}  // namespace gaussgap
