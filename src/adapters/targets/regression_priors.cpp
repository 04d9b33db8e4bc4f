#include "adapters/targets/regression_priors.hpp"

#include <algorithm>
#include <cmath>

namespace gaussgap {
namespace {

/// One of the three keys of the prior.
struct PriorNumber {
  const char* key;
  double absent;
  Limits finite;
  bool may_be_infinite;

  double checked(const Table& table, std::string_view entry) const {
    const Value& value = table.value(entry);
    const double number = value.is_number() ? value.number() : NAN;
    if (finite.hold(number) || (may_be_infinite && number == INFINITY)) return number;
    throw table.error(
        entry,
        fmt::format("must lie between {:g} and {:g}{}{}", finite.least, finite.most,
                    may_be_infinite ? ", or be inf" : "",
                    value.is<Value::Entries>() ? "; put a name with a dot between quotes" : ""));
  }

  Vector read(const Table& target, const Names& names, const Names& terms) const {
    Vector numbers = Vector::Constant(std::ssize(names), absent);
    if (!target.has(key)) return numbers;
    if (!target.value(key).is<Value::Entries>()) {
      target.real(key);  // which says what is wrong with any other type
      numbers.head(std::ssize(terms)).setConstant(checked(target, key));
      return numbers;
    }
    const Table table = target.table(key);
    for (const std::string& entry : table.keys()) {
      if (entry == "default" || std::ranges::count(names, entry) + std::ranges::count(terms, entry))
        continue;
      throw table.error(entry, fmt::format("is no coefficient or predictor; the nearest is \"{}\"",
                                           nearest_name(entry, names)));
    }
    for (std::size_t j = 0; j < names.size(); ++j) {
      const Names entries =
          j < terms.size() ? Names{names[j], terms[j], "default"} : Names{names[j]};
      const auto entry = std::ranges::find_if(entries, [&](auto& name) { return table.has(name); });
      if (entry != entries.end()) numbers[Index(j)] = checked(table, *entry);
    }
    return numbers;
  }
};

}  // namespace

Keys prior_keys() {
  const std::string type = "real or table";
  return {Key::real("prior_sd", {0, HUGE_VAL, false, true},
                    "The scale of every coefficient's prior, the intercept's too; nothing is "
                    "standardised, and `inf` is flat. A table such as `{ intercept = 10, default = "
                    "2.5 }` names coefficients or predictors")
              .with_type(type)
              .required(),
          Key::real("prior_mean", {}, "The priors' centres, in the same forms")
              .with_type(type)
              .by_rule("0"),
          Key::real("prior_df", {0, HUGE_VAL, false, true},
                    "Their degrees of freedom, in the same forms. A finite number makes a prior "
                    "Student's t, and leaves the posterior without a proved bound")
              .with_type(type)
              .by_rule("inf")};
}

Prior read_prior(const Table& target, const Names& names, const Names& terms) {
  target.value("prior_sd");  // which is required
  Vector sds =
      PriorNumber{"prior_sd", NAN, Limits::between(1e-100, 1e100), true}.read(target, names, terms);
  for (std::size_t j = 0; j < names.size(); ++j) {
    if (!std::isnan(sds[Index(j)])) continue;
    if (j < terms.size()) {
      throw target.error("prior_sd",
                         fmt::format("has no entry for \"{}\", and no `default`", names[j]));
    }
    sds[Index(j)] = INFINITY;
  }
  return {PriorNumber{"prior_mean", 0, Limits::between(-1e100, 1e100), false}.read(target, names,
                                                                                   terms),
          sds.cwiseAbs2().cwiseInverse(),
          PriorNumber{"prior_df", INFINITY, Limits::between(1e-3, 1e12), true}.read(target, names,
                                                                                    terms)};
}

}  // namespace gaussgap
