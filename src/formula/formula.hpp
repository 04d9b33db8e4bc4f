#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "numerics/algebra/linear_algebra.hpp"

namespace gaussgap {

namespace formula {
struct Expressions;
class Program;
}  // namespace formula

/// The names that a formula may use besides `pi` and the functions.
struct Symbols {
  std::vector<std::string> variables;  ///< in the order of the points' columns
  std::map<std::string, double> parameters = {};
};

/// x0, x1, ...
std::vector<std::string> coordinate_symbols(Index dimension);

/// The names that `text` uses as variables or parameters, once each, without `pi`. A name has
/// letters, digits, `_` and `.`, or is anything between backquotes. Throws as Formula does.
std::vector<std::string> names_in_formula(const std::string& text);

/// One or more real expressions of the same variables, compiled together. Copies are cheap. A
/// point's result does not depend on the rest of its batch, and is not finite where an expression
/// is undefined.
class Formula {
 public:
  /// Throws InputError with the column of the fault, to which the caller adds the key.
  Formula(const std::string& text, const Symbols& symbols);
  Formula(const std::vector<std::string>& texts, const Symbols& symbols);
  explicit Formula(formula::Expressions expressions);

  Index variables() const;
  Index outputs() const;
  bool depends_on(Index variable) const;

  /// `points` is n x variables() and `values` is n x outputs().
  void evaluate(const PointsIn& points, MatrixOut values) const;
  /// The first expression at each point.
  Vector operator()(const PointsIn& points) const;
  /// The first expression, of a formula in one variable.
  double operator()(double point) const;

  /// The exact derivatives in the first `count` variables: that of expression i in variable j is
  /// output i count + j.
  Formula jacobian(Index count) const;

  /// The expressions as they were written, for the rules that reason about them.
  const formula::Expressions& expressions() const { return *expressions_; }

 private:
  std::shared_ptr<const formula::Expressions> expressions_;
  std::shared_ptr<const formula::Program> program_;
};

}  // namespace gaussgap
