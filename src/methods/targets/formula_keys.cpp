#include "methods/targets/formula_keys.hpp"

namespace gaussgap {

std::map<std::string, double> read_parameters(const Table& table) {
  std::map<std::string, double> parameters;
  if (!table.has("parameters")) return parameters;
  const Table given = table.table("parameters");
  for (const std::string& name : given.keys()) parameters[name] = given.real(name);
  return parameters;
}

Formula read_formula(const Table& table, std::string_view key, const Symbols& symbols,
                     Index count) {
  const Value& value = table.value(key);
  const Value::List items = value.is<Value::List>() ? value.as<Value::List>() : Value::List{value};
  if (std::ssize(items) != count) {
    throw table.error(key, fmt::format("must have {} formula{}, not {}", count,
                                       count == 1 ? "" : "s", items.size()));
  }
  std::vector<std::string> texts;
  for (const Value& item : items) {
    if (!item.is<std::string>() && !item.is_number()) {
      throw table.error(key, "must hold formulas, each in quotes");
    }
    texts.push_back(item.is_number() ? fmt::format("{}", item.number()) : item.as<std::string>());
  }
  return blaming(table, key, [&] { return Formula(texts, symbols); });
}

}  // namespace gaussgap
