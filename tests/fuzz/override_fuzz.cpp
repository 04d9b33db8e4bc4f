// Sources: src/input/value.cpp src/input/toml_text.cpp src/sweep/deadline.cpp src/input/unicode.cpp
// Sources: src/sweep/condition.cpp
// The command line's own little languages: KEY=VALUE, conditions and durations.
#include <cstdlib>

#include "base/errors.hpp"
#include "input/value.hpp"
#include "sweep/condition.hpp"
#include "sweep/deadline.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace gaussgap;
  const std::string text(reinterpret_cast<const char*>(data), size);
  try {
    const Condition condition = Condition::parse(text);
    if (!condition.below && !condition.equal && !condition.above) std::abort();
  } catch (const InputError&) {
    // It may be one of the others.
  }
  try {
    const auto equals = text.find('=');
    if (equals == std::string::npos) {
      if (!(parse_duration(text, "--wall-time") >= 0)) std::abort();
      return 0;
    }
    Value root = parse_toml("a = [[1, 2], [3]]\nb = { c = 'text' }", "case");
    root.put_dotted(text.substr(0, equals), parse_typed_value(text.substr(equals + 1), "--set"));
    toml_document(root);
  } catch (const InputError&) {
    return 0;
  }
  return 0;
}
