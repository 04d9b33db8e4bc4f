#pragma once

#include <string>
#include <string_view>

namespace gaussgap {

/// Throws InputError, naming `source`, the line and the encoding, unless this is UTF-8 text.
void require_utf8(std::string_view text, std::string_view source);
/// The form in which names compare equal whatever their letter case, and however their accents are
/// composed.
std::string fold_case(std::string_view text);

/// The same text, with each accent joined to its letter.
std::string composed(std::string_view text);

}  // namespace gaussgap
