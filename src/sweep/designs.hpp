#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/index.hpp"

// Points in the unit cube. Each coordinate is found from the point's number alone, so no rank holds
// a design, and it depends on its key's name, so that adding a key leaves the others as they are.
namespace gaussgap {

/// One coordinate of each point, in [0, 1).
using DesignAxis = std::function<double(Index point)>;

/// Independent and uniform. A longer design begins with the shorter one.
DesignAxis random_axis(std::uint64_t seed, const std::string& key);
/// One point at a random place in each of `count` equal intervals, in a random order.
DesignAxis latin_axis(std::uint64_t seed, const std::string& key, Index count);

/// Points are numbered below this.
inline constexpr Index sobol_length = Index{1} << 32;
inline constexpr Index most_sobol_axes = 3667;
/// Of Sobol's sequence from point `skip` on. A seed gives it Owen's scrambling.
std::vector<DesignAxis> sobol_axes(const std::vector<std::string>& keys, Index skip,
                                   std::optional<std::uint64_t> seed);

}  // namespace gaussgap
