// Sources: src/formula/*.cpp src/numerics/simd/vector_math.cpp src/base/spelling.cpp
#include <cstdint>
#include <string>

#include "base/errors.hpp"
#include "formula/formula.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace gaussgap;
  try {
    const Formula formula(std::string(data, data + size), {{"x", "y"}, {{"c", 0.5}}});
    const Matrix points{{0, 0}, {-1.5, 2}, {1e300, -1e-300}};
    formula(points);
    formula.jacobian(2).jacobian(2)(points);
  } catch (const InputError&) {
    return 0;
  }
  return 0;
}
