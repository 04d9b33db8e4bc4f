#pragma once

#include <array>
#include <vector>

namespace gaussgap {

/// Time, and up to three coordinates.
inline constexpr int most_model_variables = 4;

/// The monomials of a few variables up to a total degree, by rising degree.
class Monomials {
 public:
  using Powers = std::array<int, most_model_variables>;

  /// Built once and kept.
  static const Monomials& get(int variables, int order);

  int variables() const { return variables_; }
  int order() const { return static_cast<int>(counts_.size()) - 2; }
  int size() const { return counts_.back(); }
  /// How many have a lower degree, which is also the first of that degree.
  int below(int degree) const { return counts_[degree]; }
  int degree(int monomial) const { return degrees_[monomial]; }
  const Powers& powers(int monomial) const { return powers_[monomial]; }
  /// Where the product stands. Its degree must not pass the order.
  int product(int first, int second) const { return products_[first * size() + second]; }
  /// The monomial that is one variable alone. The order must be positive.
  static int of_variable(int variable) { return 1 + variable; }
  /// Where the monomial with these powers stands.
  int find(const Powers& powers) const;

 private:
  Monomials(int variables, int order);

  int variables_;
  std::vector<int> counts_;
  std::vector<int> degrees_;
  std::vector<Powers> powers_;
  std::vector<int> products_;
};

}  // namespace gaussgap
