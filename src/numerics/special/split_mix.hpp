#pragma once

#include <cstdint>

namespace gaussgap {

/// Output number `counter` of the generator SplitMix64 from this state. Sweeps' designs rest on it.
constexpr std::uint64_t split_mix(std::uint64_t state, std::uint64_t counter) {
  std::uint64_t bits = state + (counter + 1) * 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

}  // namespace gaussgap
