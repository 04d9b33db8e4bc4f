#include "input/table.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "input/number_formulas.hpp"

namespace gaussgap {
namespace {

std::string excerpt(const Value& value) {
  constexpr std::size_t longest = 60;
  const std::string text = inline_toml(value);
  return text.size() <= longest ? text : text.substr(0, text.rfind(' ', longest)) + " ...";
}

/// NaN for what is neither a number nor a formula.
double number_in(const Table& table, std::string_view key, const Value& item, const Value& root) {
  if (!item.is<std::string>()) return item.is_number() ? item.number() : NAN;
  try {
    return NumberFormulas(root).evaluate(item.as<std::string>());
  } catch (const InputError& error) {
    throw table.error(key,
                      fmt::format("must be a number, or a formula of the parameters, not {}: {}",
                                  excerpt(item), error.what()));
  }
}

std::string excerpt_with_value(const Value& item, double number) {
  return item.is<std::string>() ? fmt::format("{} = {}", excerpt(item), number) : excerpt(item);
}

}  // namespace

Value& Table::self() const {
  Value* table = &document_->root;
  for (const std::string& key : path_) table = table->find(key);
  return *table;
}

std::string Table::dotted(std::string_view key) const {
  Names parts = path_;
  if (!key.empty()) parts.emplace_back(key);
  return fmt::to_string(fmt::join(parts, "."));
}

InputError Table::error(std::string_view key, std::string_view complaint) const {
  const Value* value = self().find(key);
  std::string origin = value != nullptr ? value->origin : "";
  if (origin.empty() && !path_.empty()) origin = self().origin;
  return InputError("{}{}`{}` {}", origin, origin.empty() ? "" : ": ", dotted(key), complaint);
}

const Key& Table::declaration(std::string_view key) const {
  static const Key free;
  if (declared_ == nullptr) return free;
  const auto found = std::ranges::find(*declared_, key, &Key::name);
  return found == declared_->end() ? free : *found;
}

Table Table::with(const Keys& declared) const {
  for (const Value::Entry& entry : self().as<Value::Entries>()) {
    if (std::ranges::find(declared, entry.key, &Key::name) != declared.end()) continue;
    Names known(declared.size());
    std::ranges::transform(declared, known.begin(), &Key::name);
    throw error(entry.key, fmt::format("is an unknown key. Did you mean `{}`? The keys here are {}",
                                       nearest_name(entry.key, known), fmt::join(known, ", ")));
  }
  return partly(declared);
}

Table Table::partly(const Keys& declared) const {
  Table same = *this;
  same.declared_ = &declared;
  return same;
}

Table Table::table(std::string_view key) const {
  if (!value(key).is<Value::Entries>()) throw error(key, "must be a table");
  Table inner = *this;
  inner.path_.emplace_back(key);
  inner.declared_ = nullptr;
  const Keys& members = declaration(key).members;
  return members.empty() ? inner : inner.with(members);
}

Names Table::keys() const {
  Names keys;
  for (const Value::Entry& entry : self().as<Value::Entries>()) keys.push_back(entry.key);
  return keys;
}

const Value& Table::value(std::string_view key) const {
  if (const Value* found = self().find(key)) return *found;
  if (const std::optional<Value>& fallback = declaration(key).fallback) {
    return self().put(key, *fallback);
  }
  throw error(key, "is required, and missing");
}

void Table::fill(std::string_view key, Value value) const {
  if (const Value* present = self().find(key)) value.origin = present->origin;
  self().put(key, std::move(value));
}

void Table::fill_default(std::string_view key, Value value) const {
  if (!has(key)) fill(key, std::move(value));
}

double Table::to_real(std::string_view key, const Value& item) const {
  const double x = number_in(*this, key, item, document_->root);
  const Limits& limits = declaration(key).limits;
  if (limits.hold(x)) return x;
  const std::string wanted = std::isnan(x)   ? "a number"
                             : x == HUGE_VAL ? "finite"
                                             : limits.in_words();
  throw error(key, fmt::format("must be {}, not {}", wanted, excerpt_with_value(item, x)));
}

Index Table::to_integer(std::string_view key, const Value& item) const {
  // What rounding can make of a whole number, as in "n / 0.1".
  constexpr double rounding = 1e-14;
  double x = number_in(*this, key, item, document_->root);
  if (item.is<std::string>() && std::abs(x - std::round(x)) <= rounding * std::abs(x)) {
    x = std::round(x);
  }
  const Limits& limits = declaration(key).limits;
  if (x == std::floor(x) && limits.hold(x)) {
    const Index whole = item.is<std::int64_t>() ? item.as<std::int64_t>() : static_cast<Index>(x);
    if (whole == static_cast<Index>(x)) return whole;
  }
  throw error(key, fmt::format("must be a whole number from {} to {}, not {}", limits.least,
                               limits.most, excerpt_with_value(item, x)));
}

std::string Table::to_text(std::string_view key, const Value& item) const {
  if (item.is<std::string>()) return item.as<std::string>();
  // A formula may be a bare number.
  if (item.is_number()) return inline_toml(item);
  throw error(key, fmt::format("must be text in quotes, not {}", excerpt(item)));
}

std::size_t Table::choice(std::string_view key) const {
  const Value& item = value(key);
  const Names& choices = declaration(key).choices;
  const auto found = std::ranges::find(choices, in_lower_case(to_text(key, item)));
  if (found != choices.end()) return found - choices.begin();
  throw error(key, fmt::format("must be one of \"{}\", not {}", fmt::join(choices, "\", \""),
                               excerpt(item)));
}

double Table::real(std::string_view key) const { return to_real(key, value(key)); }

std::optional<double> Table::optional_real(std::string_view key) const {
  return has(key) ? std::optional(real(key)) : std::nullopt;
}

Index Table::integer(std::string_view key) const { return to_integer(key, value(key)); }

bool Table::flag(std::string_view key) const {
  if (value(key).is<bool>()) return value(key).as<bool>();
  throw error(key, fmt::format("must be true or false, not {}", excerpt(value(key))));
}

std::string Table::text(std::string_view key) const { return to_text(key, value(key)); }

std::filesystem::path Table::file(std::string_view key, const std::string& name) const {
  std::error_code failure;
  const std::filesystem::path named = document_->directory / name;
  std::filesystem::path path = std::filesystem::canonical(named, failure);
  if (failure) throw error(key, fmt::format("names {}: {}", named.string(), failure.message()));
  if (!std::filesystem::is_regular_file(path)) {
    throw error(key, fmt::format("names {}, which is not a regular file", path.string()));
  }
  document_->files.insert(path);
  // The last part stays as it was typed: a link's name may tell the file's format.
  return std::filesystem::canonical(named.parent_path()) / named.filename();
}

std::filesystem::path Table::file(std::string_view key) const {
  std::filesystem::path path = file(key, text(key));
  fill(key, {path.string(), ""});
  return path;
}

Value::List Table::items(std::string_view key, std::optional<Index> size) const {
  const Value& given = value(key);
  if (!given.is<Value::List>()) return Value::List(size.value_or(1), given);
  const auto& list = given.as<Value::List>();
  if (size && std::ssize(list) != *size) {
    throw error(key, fmt::format("must have {} entries, not {}", *size, list.size()));
  }
  return list;
}

std::vector<Index> Table::integers(std::string_view key, std::optional<Index> size) const {
  std::vector<Index> numbers;
  for (const Value& item : items(key, size)) numbers.push_back(to_integer(key, item));
  return numbers;
}

std::vector<std::string> Table::texts(std::string_view key, std::optional<Index> size) const {
  std::vector<std::string> texts;
  for (const Value& item : items(key, size)) texts.push_back(to_text(key, item));
  return texts;
}

}  // namespace gaussgap
