// Values from and to TOML text: the one file that knows toml++.
#include <fmt/ranges.h>
#include <toml++/toml.h>

#include <algorithm>
#include <sstream>

#include "base/errors.hpp"
#include "input/unicode.hpp"
#include "input/value.hpp"

namespace gaussgap {
namespace {

using OriginOf = std::function<std::string(const toml::node&)>;

Value from_node(const toml::node& node, const OriginOf& origin_of) {
  Value value{{}, origin_of(node), node.source().begin.line};
  if (const auto* table = node.as_table()) {
    std::vector<std::pair<const toml::key*, const toml::node*>> in_order;
    for (const auto& [key, child] : *table) in_order.emplace_back(&key, &child);
    std::sort(in_order.begin(), in_order.end(), [](const auto& left, const auto& right) {
      return left.second->source().begin < right.second->source().begin;
    });
    auto& entries = std::get<Value::Entries>(value.data);
    for (const auto& [key, child] : in_order) {
      entries.push_back({std::string(key->str()), from_node(*child, origin_of)});
    }
  } else if (const auto* array = node.as_array()) {
    auto& list = value.data.emplace<Value::List>();
    for (const toml::node& item : *array) list.push_back(from_node(item, origin_of));
  } else if (const auto* text = node.as_string()) {
    value.data = text->get();
  } else if (const auto* integer = node.as_integer()) {
    value.data = integer->get();
  } else if (const auto* real = node.as_floating_point()) {
    value.data = real->get();
  } else if (const auto* flag = node.as_boolean()) {
    value.data = flag->get();
  } else {
    throw InputError("{}: no key takes a date or a time of day", value.origin);
  }
  return value;
}

std::string quoted_text(const std::string& text) {
  std::ostringstream stream;
  stream << toml::toml_formatter(toml::value<std::string>(text),
                                 toml::format_flags::allow_unicode_strings);
  return stream.str();
}

std::string key_text(const std::string& key) {
  const bool bare = !key.empty() && std::ranges::all_of(key, [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '-';
  });
  return bare ? key : quoted_text(key);
}

std::string assignment(const Value::Entry& entry) {
  return key_text(entry.key) + " = " + inline_toml(entry.value);
}

}  // namespace

Value parse_toml(std::string_view text, const std::string& name) {
  require_utf8(text, name);
  try {
    return from_node(toml::parse(text), [&](const toml::node& node) {
      return fmt::format("{}, line {}", name, node.source().begin.line);
    });
  } catch (const toml::parse_error& error) {
    throw InputError("{}, line {}, column {}: not valid TOML. {}", name, error.source().begin.line,
                     error.source().begin.column, error.description());
  }
}

Value parse_typed_value(std::string_view text, const std::string& origin) {
  try {
    const toml::table table = toml::parse(fmt::format("value = {}", text));
    if (table.size() != 1) throw InputError("{}: `{}` is more than one value", origin, text);
    return from_node(*table.get("value"), [&](const toml::node&) { return origin; });
  } catch (const toml::parse_error& error) {
    if (text.find_first_of("[{\"'") != 0) return {std::string(text), origin};
    throw InputError("{}: `{}` is not a TOML value. {}", origin, text, error.description());
  }
}

std::string inline_toml(const Value& value) {
  if (value.is<std::string>()) return quoted_text(value.as<std::string>());
  if (value.is<bool>()) return fmt::to_string(value.as<bool>());
  if (value.is<std::int64_t>()) return fmt::to_string(value.as<std::int64_t>());
  if (value.is<double>()) {
    const std::string digits = fmt::to_string(value.as<double>());
    return digits.find_first_of(".en") == std::string::npos ? digits + ".0" : digits;
  }
  std::vector<std::string> parts;
  if (value.is<Value::List>()) {
    for (const Value& item : value.as<Value::List>()) parts.push_back(inline_toml(item));
    return fmt::format("[{}]", fmt::join(parts, ", "));
  }
  for (const Value::Entry& entry : value.as<Value::Entries>()) parts.push_back(assignment(entry));
  return parts.empty() ? "{}" : fmt::format("{{ {} }}", fmt::join(parts, ", "));
}

std::string toml_document(const Value& table) {
  std::string head;
  std::string sections;
  for (const Value::Entry& entry : table.as<Value::Entries>()) {
    if (!entry.value.is<Value::Entries>()) {
      head += assignment(entry) + "\n";
      continue;
    }
    sections += fmt::format("\n[{}]\n", key_text(entry.key));
    for (const Value::Entry& inner : entry.value.as<Value::Entries>()) {
      sections += assignment(inner) + "\n";
    }
  }
  return head + sections;
}

}  // namespace gaussgap
