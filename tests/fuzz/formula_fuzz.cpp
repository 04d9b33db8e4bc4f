// Sources: src/target/[fp]*/*.cpp src/*/line_search.cpp src/*/*_algebra.cpp src/*/vector_math.cpp
#include <cstdint>
#include <string>

#include "parallel/errors.hpp"
#include "target/formula/formula.hpp"
#include "target/proof/prove.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace gaussgap;
  try {
    const Formula formula(std::string(data, data + size), {{"x", "y"}, {{"c", 0.5}}});
    const Matrix points{{0, 0}, {-1.5, 2}, {1e300, -1e-300}};
    formula(points);
    formula.jacobian(2).jacobian(2)(points);
    // Proofs are slow under the sanitizers, so only some inputs get one.
    if (size < 80 && size % 4 == 0) proof::prove_potential(formula);
  } catch (const InputError&) {
    return 0;
  }
  return 0;
}
