// Sources: src/input/csv*.cpp src/input/unicode.cpp
#include <cstdint>
#include <cstdlib>

#include "base/errors.hpp"
#include "input/csv.hpp"

// Any text gives finite numbers or an InputError.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace gaussgap;
  const std::string text(data, data + size);
  try {
    const Matrix values = CsvTable(text, "fuzz", {}, CsvTable::Header::optional).array();
    if (values.size() == 0 || !values.allFinite()) std::abort();
  } catch (const InputError&) {
  }
  try {
    const CsvTable table(text, "fuzz", "y");
    const Index last = std::ssize(table.names()) - 1;
    if (std::ssize(table.text(last)) != table.rows()) std::abort();
    const CsvTable::Factor factor = table.factors({last}, CsvTable::Missing::as_nan)[0];
    if (std::ssize(factor.codes) != table.rows()) std::abort();
    if (table.holds_text(last) && factor.levels.empty()) std::abort();
    if (!table.numbers({last, table.column(table.names()[0])}).allFinite()) std::abort();
  } catch (const InputError&) {
  }
  return 0;
}
