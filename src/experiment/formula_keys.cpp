#include "experiment/formula_keys.hpp"

namespace gaussgap {

Key parameters_key() {
  return Key::table("parameters", {}, "Named numbers for the formulas, which a sweep can vary");
}

Key dimension_key() { return Key::integer("dimension", 1, most_dimensions, "d").required(); }

Keys declared_keys(bool of_potential) {
  Keys keys{
      Key{"alpha", "real", "A lower limit on the curvature, everywhere"},
      Key{"profile", "formula", "A convex phi(z) below the contraction at the squared distance z"},
      Key{"moment_profile", "formula", "A convex chi(z) below the pull towards `center`"}};
  if (of_potential) keys.push_back({"smoothness", "real", "An upper limit on the curvature"});
  for (Key& key : keys) key.rule = "proved if possible";
  return keys + Keys{Key{"center", "reals", "Of the moment profile"}.by_rule(
                    "chosen, or 0 for a declared one")};
}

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
  symbols.parameters.emplace("d", dimension);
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
