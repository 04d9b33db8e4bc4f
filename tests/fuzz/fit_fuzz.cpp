// Sources: src/input/csv*.cpp src/input/unicode.cpp src/input/fit_files.cpp
// Sources: src/input/npy.cpp src/input/array.cpp src/input/hdf5.cpp
#include <cstdint>
#include <cstdlib>
#include <sstream>

#include "input/fit_files.hpp"

// Any text gives finite numbers or an InputError.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace gaussgap;
  const std::string text(data, data + size);
  const std::vector<std::string> names{"b.1", "s"};
  try {
    std::istringstream stream(text);
    const FitDraws draws = read_fit_draws(CsvTable(text, "fuzz", names[0]), stream, names);
    if (draws.values.cols() != 2 || !draws.values.allFinite()) std::abort();
  } catch (const InputError&) {
  }
  try {
    const CsvTable table(text, "fuzz", {}, CsvTable::Header::optional);
    if (!labelled_numbers(table, names).allFinite()) std::abort();
  } catch (const InputError&) {
  }
  return 0;
}
