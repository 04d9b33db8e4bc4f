#include "sweep/member_hash.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <boost/uuid/name_generator_sha1.hpp>
#include <charconv>

#include "sweep/identity.hpp"

namespace gaussgap {
namespace {

constexpr std::size_t hex_digits_a_word = 12;

/// A text that names one of the case's files, as FILE or FILE:/dataset, with the file's digest in
/// place of all but its suffix, which may tell the format.
std::string with_contents_for_path(const std::string& text, const Document& filled) {
  if (!text.starts_with('/')) return text;
  for (const std::size_t end : {text.size(), text.rfind(':')}) {
    const std::filesystem::path named = text.substr(0, end);
    std::error_code no_file;
    const std::filesystem::path file =
        filled.files.contains(named) ? named : std::filesystem::canonical(named, no_file);
    if (!filled.files.contains(file)) continue;
    return file_digest(file) + named.extension().string() + text.substr(named.native().size());
  }
  return text;
}

/// The same for values that differ only in the order of their keys, or as 2 does from 2.0.
void append_canonical(const Value& value, const Document& filled, std::string& text) {
  if (value.is<Value::Entries>()) {
    std::vector<const Value::Entry*> entries;
    for (const Value::Entry& entry : value.as<Value::Entries>()) entries.push_back(&entry);
    std::ranges::sort(entries, {}, &Value::Entry::key);
    text += '{';
    for (const Value::Entry* entry : entries) {
      if (&value == &filled.root && entry->key == "title") continue;
      text += fmt::format("{}:{}", entry->key.size(), entry->key);
      append_canonical(entry->value, filled, text);
    }
    text += '}';
  } else if (value.is<Value::List>()) {
    text += '[';
    for (const Value& item : value.as<Value::List>()) append_canonical(item, filled, text);
    text += ']';
  } else if (value.is<std::string>()) {
    const std::string contents = with_contents_for_path(value.as<std::string>(), filled);
    text += fmt::format("'{}:{}", contents.size(), contents);
  } else {
    Value number{value.data};
    integers_to_reals(number);
    text += inline_toml(number) + ',';
  }
}

}  // namespace

std::string MemberHash::text() const { return fmt::format("{:012x}{:012x}", words[0], words[1]); }

MemberHash MemberHash::from_text(const std::string& text) {
  MemberHash hash;
  if (text.size() != hash.words.size() * hex_digits_a_word) return hash;
  const char* digits = text.data();
  for (Index& word : hash.words) {
    std::from_chars(digits, digits + hex_digits_a_word, word, 16);
    digits += hex_digits_a_word;
  }
  return hash;
}

MemberHash hash_of(const Document& filled) {
  static const std::string options = deciding_options(petsc_options_in_force());
  // These include the files that no key names, such as those that a program includes.
  Names digests;
  for (const std::filesystem::path& file : filled.files) digests.push_back(file_digest(file));
  std::ranges::sort(digests);
  std::string text = fmt::format("{}\n{}\n{}\n{}\n", numbers_version, filled.resumed_format,
                                 options, fmt::join(digests, ","));
  append_canonical(filled.root, filled, text);

  const boost::uuids::uuid sha1 =
      boost::uuids::name_generator_sha1(boost::uuids::uuid{})(text.data(), text.size());
  // Six bytes from each end, which leaves out the bits that every such UUID shares.
  constexpr int bytes_a_word = 6;
  MemberHash hash;
  for (int k = 0; k < bytes_a_word; ++k) {
    hash.words[0] = hash.words[0] << 8 | sha1.begin()[k];
    hash.words[1] = hash.words[1] << 8 | sha1.end()[k - bytes_a_word];
  }
  return hash;
}

}  // namespace gaussgap
