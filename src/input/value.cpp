#include "input/value.hpp"

#include <algorithm>
#include <charconv>

#include "base/errors.hpp"

namespace gaussgap {
namespace {

void visit_leaves(const Value& table, const std::string& prefix,
                  const std::function<void(const std::string&, const Value&)>& leaf) {
  for (const auto& [key, value] : table.as<Value::Entries>()) {
    if (value.is<Value::Entries>() && !value.as<Value::Entries>().empty()) {
      visit_leaves(value, prefix + key + ".", leaf);
    } else {
      leaf(prefix + key, value);
    }
  }
}

}  // namespace

double Value::number() const {
  return is<double>() ? as<double>() : static_cast<double>(as<std::int64_t>());
}

const Value* Value::find(std::string_view key) const {
  if (!is<Entries>()) return nullptr;
  const auto found = std::ranges::find(as<Entries>(), key, &Entry::key);
  return found == as<Entries>().end() ? nullptr : &found->value;
}

Value* Value::find(std::string_view key) {
  return const_cast<Value*>(std::as_const(*this).find(key));
}

Value& Value::put(std::string_view key, Value value) {
  if (Value* present = find(key)) return *present = std::move(value);
  return std::get<Entries>(data).emplace_back(Entry{std::string(key), std::move(value)}).value;
}

void Value::erase(std::string_view key) {
  std::erase_if(std::get<Entries>(data), [&](const Entry& entry) { return entry.key == key; });
}

void Value::put_dotted(std::string_view dotted_key, Value value) {
  constexpr int deepest = 16;
  const auto refuse = [&](std::string_view why) {
    return InputError("{}: cannot set `{}`: {}", value.origin, dotted_key, why);
  };
  Value* place = this;
  std::string_view rest = dotted_key;
  for (int depth = 0; depth == 0 || !rest.empty(); ++depth) {
    if (depth == deepest) throw refuse("it has too many parts");
    if (rest.starts_with('[')) {
      std::size_t index = 0;
      const char* const last = rest.data() + rest.size();
      const auto [end, error] = std::from_chars(rest.data() + 1, last, index);
      if (error != std::errc() || end == last || *end != ']') throw refuse("an index reads [0]");
      auto* list = std::get_if<List>(&place->data);
      if (list == nullptr || index >= list->size()) throw refuse("the case has no such list item");
      place = &(*list)[index];
      rest.remove_prefix(end + 1 - rest.data());
      continue;
    }
    if (depth > 0 && rest.starts_with('.')) rest.remove_prefix(1);
    // Quotes keep the dots of a swept key: sweep."time.end".
    const bool quoted = rest.starts_with('"') && rest.find('"', 1) != std::string_view::npos;
    const std::string_view key =
        quoted ? rest.substr(1, rest.find('"', 1) - 1) : rest.substr(0, rest.find_first_of(".["));
    rest.remove_prefix(key.size() + (quoted ? 2 : 0));
    if (key.empty()) throw refuse("a part of the key is empty");
    if (!place->is<Entries>()) throw refuse(fmt::format("what holds `{}` is not a table", key));
    Value* next = place->find(key);
    place = next != nullptr ? next : &place->put(key, {Entries{}, value.origin});
  }
  *place = std::move(value);
}

void for_each_leaf(const Value& table,
                   const std::function<void(const std::string&, const Value&)>& leaf) {
  visit_leaves(table, "", leaf);
}

}  // namespace gaussgap
