// Sources: src/input/npy.cpp src/input/array.cpp src/input/hdf5.cpp src/input/csv*.cpp
// Sources: src/input/unicode.cpp
#include <cstdint>
#include <cstdlib>
#include <sstream>

#include "base/errors.hpp"
#include "input/npy.hpp"

namespace {

void read_or_refuse(const std::string& bytes) {
  using namespace gaussgap;
  constexpr Index max_size = Index{1} << 26;
  std::istringstream stream(bytes);
  try {
    const Array array = read_npy(stream, "fuzz", max_size);
    if (std::ssize(array.values) != checked_size(array.shape, max_size, "fuzz")) std::abort();
  } catch (const InputError&) {
  }
}

}  // namespace

// Any bytes give an array that fills its shape, or an InputError.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string bytes(data, data + size);
  read_or_refuse(bytes);
  // The same bytes as the values of a well-formed header, and the data behind it.
  if (size < 12) return 0;
  const std::string header = "{'descr':'" + bytes.substr(0, 3) +
                             "','fortran_order':" + (data[3] % 2 == 0 ? "False" : "True") +
                             ",'shape':(" + bytes.substr(4, 8) + ")}";
  read_or_refuse(std::string("\x93NUMPY\1\0", 8) + static_cast<char>(header.size()) + '\0' +
                 header + bytes.substr(12));
  return 0;
}
