#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace gaussgap {

/// A TOML value that remembers where it came from. Tables keep the order of the file.
struct Value {
  struct Entry;
  using List = std::vector<Value>;
  using Entries = std::vector<Entry>;

  std::variant<Entries, List, std::string, double, std::int64_t, bool> data;
  std::string origin;  ///< "case.toml, line 3" or "--set"; empty for a default
  std::uint32_t line = 0;

  template <class Type>
  bool is() const {
    return std::holds_alternative<Type>(data);
  }
  template <class Type>
  const Type& as() const {
    return std::get<Type>(data);
  }
  bool is_number() const { return is<double>() || is<std::int64_t>(); }
  double number() const;

  /// The entry of a table, or null.
  Value* find(std::string_view key);
  const Value* find(std::string_view key) const;
  /// Adds an entry to a table, or replaces it.
  Value& put(std::string_view key, Value value);
  void erase(std::string_view key);
  /// Sets `a.b.c` or `a.b[2]`, making the tables on the way. Throws InputError.
  void put_dotted(std::string_view dotted_key, Value value);
};

struct Value::Entry {
  std::string key;
  Value value;
};

/// Parses a TOML document; `name` goes into origins and errors. Throws InputError.
Value parse_toml(std::string_view text, const std::string& name);
/// Parses one value as typed on a command line or in a cell. What is not TOML, and does not start
/// as a list, a table or a quoted string does, is text: a shell drops the quotes around a word.
Value parse_typed_value(std::string_view text, const std::string& origin);

/// One value on one line.
std::string inline_toml(const Value& value);
/// A table as a document.
std::string toml_document(const Value& table);
/// Calls `leaf` with the dotted key of each value that is not a table, and of each empty table.
void for_each_leaf(const Value& table,
                   const std::function<void(const std::string&, const Value&)>& leaf);

}  // namespace gaussgap
