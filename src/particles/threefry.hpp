#pragma once

#include <array>
#include <cstdint>

namespace gaussgap {

using FourWords = std::array<std::uint32_t, 4>;

/// The counter-based generator Threefry 4x32 of Salmon, Moraes, Dror and Shaw (2011), with 13
/// rounds. They know of no statistical flaw from 12 on.
[[gnu::always_inline]] inline FourWords threefry(const FourWords& counter, const FourWords& key) {
  constexpr int rounds = 13;
  constexpr std::array<std::array<unsigned, 2>, 8> rotations{
      {{10, 26}, {11, 21}, {13, 27}, {23, 5}, {6, 20}, {17, 11}, {25, 10}, {18, 20}}};
  const std::array schedule{key[0], key[1], key[2], key[3],
                            0x1BD11BDAU ^ key[0] ^ key[1] ^ key[2] ^ key[3]};
  FourWords words = counter;
#pragma GCC unroll 13
  for (int round = 0; round < rounds; ++round) {
    if (round % 4 == 0) {
#pragma GCC unroll 4
      for (int k = 0; k < 4; ++k) words[k] += schedule[(round / 4 + k) % 5];
      words[3] += round / 4;
    }
#pragma GCC unroll 2
    for (int pair = 0; pair < 2; ++pair) {
      std::uint32_t& odd = words[1 + 2 * ((pair + round) % 2)];
      const unsigned bits = rotations[round % 8][pair];
      words[2 * pair] += odd;
      odd = (odd << bits | odd >> (32 - bits)) ^ words[2 * pair];
    }
  }
  return words;
}

}  // namespace gaussgap
