#include "input/key.hpp"

#include <fmt/format.h>

namespace gaussgap {

bool Limits::hold(double number) const {
  return (least_closed ? number >= least : number > least) &&
         (most_closed ? number <= most : number < most);
}

std::string Limits::in_words() const {
  if (std::isinf(least)) return "finite";
  if (least == 0 && std::isinf(most)) return least_closed ? "zero or positive" : "positive";
  if (least_closed && most_closed) return fmt::format("between {} and {}", least, most);
  return fmt::format("{} {} and {} {}", least_closed ? "at least" : "above", least,
                     most_closed ? "at most" : "below", most);
}

Key Key::choice(std::string name, Names choices, std::string description) {
  Key key{std::move(name), "choice", std::move(description), Value{choices.front()}};
  key.choices = std::move(choices);
  return key;
}

Key Key::flag(std::string name, bool fallback, std::string description) {
  return {std::move(name), "flag", std::move(description), Value{fallback}};
}

Key Key::integer(std::string name, double least, double most, std::string description) {
  return real(std::move(name), Limits::between(least, most), std::move(description))
      .with_type("integer");
}

Key Key::real(std::string name, Limits limits, std::string description) {
  return {.name = std::move(name),
          .type = "real",
          .description = std::move(description),
          .limits = limits};
}

Key Key::table(std::string name, Keys members, std::string description) {
  return {.name = std::move(name),
          .type = "table",
          .description = std::move(description),
          .members = std::move(members)};
}

Key Key::by_default(double number) && {
  fallback = type == "integer" ? Value{static_cast<std::int64_t>(number)} : Value{number};
  return std::move(*this);
}

Key Key::by_rule(std::string text) && {
  fallback.reset();
  rule = std::move(text);
  return std::move(*this);
}

Key Key::with_type(std::string text) && {
  type = std::move(text);
  return std::move(*this);
}

Keys operator+(Keys first, const Keys& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Keys gaussian_keys() {
  return {Key{"mean", "reals", "The mean"}.required(),
          Key{"covariance", "covariance", "The covariance"}.required()};
}

}  // namespace gaussgap
