#include "sweep/member_hash.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/uuid/name_generator_sha1.hpp>
#include <charconv>

#include "sweep/identity.hpp"
#include "sweep/input_files.hpp"

namespace gaussgap {
namespace {

constexpr std::size_t hex_digits_a_word = 12;

/// A case as text that is the same for cases that differ only in their titles, the places of their
/// files, the order of their keys, or as 2 does from 2.0.
class CanonicalCase {
 public:
  explicit CanonicalCase(const Document& filled)
      : filled_(filled), unnamed_(filled.files.begin(), filled.files.end()) {
    append(filled.root);
    // Such as those that a program includes, which it does by name.
    std::ranges::stable_sort(unnamed_, {}, &std::filesystem::path::filename);
    for (const std::filesystem::path& file : unnamed_) {
      append_text(file.filename());
      append_text(long_file_digest(file));
    }
  }

  const std::string& text() const { return text_; }

 private:
  /// A text that names one of the case's files, as FILE or FILE:/dataset, with the file's digest in
  /// place of all but its suffix, which may tell the format.
  std::string with_contents_for_path(const std::string& text) {
    if (!text.starts_with('/')) return text;
    for (const std::size_t end : {text.size(), text.rfind(':')}) {
      const std::filesystem::path named = text.substr(0, end);
      std::error_code no_file;
      const std::filesystem::path file =
          filled_.files.contains(named) ? named : std::filesystem::canonical(named, no_file);
      if (!filled_.files.contains(file)) continue;
      std::erase(unnamed_, file);
      return long_file_digest(file) + named.extension().string() +
             text.substr(named.native().size());
    }
    return text;
  }

  void append_text(const std::string& text) { text_ += fmt::format("'{}:{}", text.size(), text); }

  void append(const Value& value) {
    if (value.is<Value::Entries>()) {
      std::vector<const Value::Entry*> entries;
      for (const Value::Entry& entry : value.as<Value::Entries>()) entries.push_back(&entry);
      std::ranges::sort(entries, {}, &Value::Entry::key);
      text_ += '{';
      for (const Value::Entry* entry : entries) {
        if (&value == &filled_.root && entry->key == "title") continue;
        append_text(entry->key);
        append(entry->value);
      }
      text_ += '}';
    } else if (value.is<Value::List>()) {
      text_ += '[';
      for (const Value& item : value.as<Value::List>()) append(item);
      text_ += ']';
    } else if (value.is<std::string>()) {
      append_text(with_contents_for_path(value.as<std::string>()));
    } else {
      Value number{value.data};
      integers_to_reals(number);
      text_ += inline_toml(number) + ',';
    }
  }

  const Document& filled_;
  std::vector<std::filesystem::path> unnamed_;  ///< the files that no key has named so far
  std::string text_;
};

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
  const std::string text = fmt::format("{}\n{}\n{}\n{}", numbers_version, filled.resumed_format,
                                       options, CanonicalCase(filled).text());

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
