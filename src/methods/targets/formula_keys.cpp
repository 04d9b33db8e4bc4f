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

std::optional<Declared> read_declared(const Table& target, Index dimension) {
  Symbols symbols{{"z"}, read_parameters(target)};
  symbols.parameters.erase("z");
  Declared declared{target.optional_real("alpha"), target.optional_real("smoothness")};
  if (target.has("profile")) declared.profile = read_formula(target, "profile", symbols);
  if (target.has("moment_profile")) {
    declared.moment_profile = read_formula(target, "moment_profile", symbols);
    if (!target.has("center")) target.fill("center", {0.0});
  }
  if (target.has("center")) declared.center = target.vector("center", dimension);
  if (declared.alpha && declared.smoothness && *declared.smoothness < *declared.alpha) {
    throw target.error("smoothness",
                       "is an upper bound on the curvature, so it cannot be below `alpha`");
  }
  const bool any = declared.alpha || declared.smoothness || declared.profile || declared.center;
  return any ? std::optional(declared) : std::nullopt;
}

}  // namespace gaussgap
