#pragma once

#include <zlib.h>

#include <cstdint>
#include <span>

namespace gaussgap {

/// The CRC-32 of a contiguous range, continued from `sum`.
std::uint32_t crc_of(const auto& range, std::uint32_t sum = 0) {
  const auto bytes = std::as_bytes(std::span(range));
  // zlib would start anew at a null pointer.
  if (bytes.empty()) return sum;
  return crc32_z(sum, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

}  // namespace gaussgap
