#include "input/unicode.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "base/errors.hpp"

namespace gaussgap {
namespace {

std::string normalised(std::string_view text, decltype(&utf8proc_NFC) form) {
  const std::string name(text);
  const std::unique_ptr<utf8proc_uint8_t, decltype(&std::free)> result(
      form(reinterpret_cast<const utf8proc_uint8_t*>(name.c_str())), std::free);
  if (!result) throw InputError("the name \"{}\" is not in the UTF-8 encoding", name);
  return reinterpret_cast<const char*>(result.get());
}

}  // namespace

void require_utf8(std::string_view text, std::string_view source) {
  const auto* bytes = reinterpret_cast<const utf8proc_uint8_t*>(text.data());
  for (utf8proc_ssize_t at = 0; at < std::ssize(text);) {
    utf8proc_int32_t letter = bytes[at];
    const auto length =
        letter < 0x80 ? 1 : utf8proc_iterate(bytes + at, std::ssize(text) - at, &letter);
    if (letter <= 0) {  // UTF-16 and spreadsheets' own formats hold zeros
      throw InputError("{}, line {}: the text is not in the UTF-8 encoding; save it as UTF-8",
                       source, 1 + std::ranges::count(text.substr(0, at), '\n'));
    }
    at += length;
  }
}

std::string fold_case(std::string_view text) { return normalised(text, utf8proc_NFKC_Casefold); }

std::string composed(std::string_view text) { return normalised(text, utf8proc_NFC); }

}  // namespace gaussgap
