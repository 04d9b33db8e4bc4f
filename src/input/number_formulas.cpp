#include "input/number_formulas.hpp"

#include <algorithm>
#include <cmath>

#include "base/errors.hpp"
#include "formula/formula.hpp"

namespace gaussgap {
namespace {

/// Of parameters defined through one another, which bounds the recursion.
constexpr std::size_t longest_chain = 32;

}  // namespace

const Value* NumberFormulas::in_target(std::string_view key) const {
  const Value* target = root_.find("target");
  return target != nullptr ? target->find(key) : nullptr;
}

const Value* NumberFormulas::parameter(const std::string& name) const {
  const Value* parameters = in_target("parameters");
  return parameters != nullptr ? parameters->find(name) : nullptr;
}

std::string NumberFormulas::key_of(const std::string& name) const {
  if (parameter(name) != nullptr) return "target.parameters." + name;
  if (name != "d") return name;
  return in_target("dimension") != nullptr ? "target.dimension" : "target.mean";
}

Value NumberFormulas::definition_of(const std::string& name) const {
  if (const Value* given = parameter(name)) return *given;
  if (name == "beta") {
    if (const Value* given = root_.find("beta")) return *given;
    if (in_target("diffusion") == nullptr) return {1.0};
    throw InputError("a case with `target.diffusion` has no `beta`");
  }
  if (name == "d") {
    if (const Value* given = in_target("dimension")) return *given;
    const Value* mean = in_target("mean");
    if (mean != nullptr && mean->is<Value::List>()) {
      return {std::int64_t{std::ssize(mean->as<Value::List>())}};
    }
    throw InputError("`d` needs `target.dimension`");
  }
  if (name == "t") throw InputError("this number cannot change with the time `t`");
  throw InputError("`{:.60}` is not among `target.parameters`, `beta` and `d`", name);
}

double NumberFormulas::value_of(const std::string& name) {
  if (const auto known = values_.find(name); known != values_.end()) return known->second;
  if (std::ranges::count(unfinished_, name) > 0) {
    throw InputError("`{}` is defined in terms of itself", name);
  }
  if (unfinished_.size() == longest_chain) {
    throw InputError("`{}` lies more than {} definitions deep, the limit", name, longest_chain);
  }
  const Value definition = definition_of(name);
  if (definition.is_number()) return values_[name] = definition.number();
  if (!definition.is<std::string>()) throw InputError("`{}` is not a number", key_of(name));
  unfinished_.push_back(name);
  double value = evaluate(definition.as<std::string>());
  if (key_of(name) == "target.dimension") value = std::round(value);
  unfinished_.pop_back();
  return values_[name] = value;
}

double NumberFormulas::evaluate(const std::string& text) {
  // A formula needs a variable, and no text can spell this one.
  Symbols symbols{{"`"}};
  for (const std::string& name : names_in_formula(text)) symbols.parameters[name] = value_of(name);
  return Formula(text, symbols)(0.0);
}

}  // namespace gaussgap
