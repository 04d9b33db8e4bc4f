#pragma once

#include <array>

#include "formula/taylor/monomials.hpp"
#include "formula/taylor/taylor_series.hpp"

namespace gaussgap {

/// A function on [-1, 1]^n, held as a polynomial and a bound on what that leaves out, rounding
/// included. An operation's result must not be one of its operands.
class TaylorModel {
 public:
  using Shares = std::array<double, most_model_variables>;
  static constexpr int most_terms = 70;

  /// The constant 0.
  explicit TaylorModel(const Monomials& monomials) : monomials_(&monomials) {}

  double operator[](int monomial) const { return coefficients_[monomial]; }
  double& operator[](int monomial) { return coefficients_[monomial]; }
  /// At least the difference between the function and the polynomial, anywhere; may be infinite.
  double radius() const { return radius_; }
  /// A guess at how much of the radius each variable's extent causes. It only guides bisection.
  const Shares& blame() const { return blame_; }
  Interval range() const;

  void set_constant(double value);
  /// Adds to the radius, on account of one variable.
  void widen(double amount, int variable);
  /// Knows no more than an interval of the values. The variables of `cause` take the blame.
  void set_interval(Interval values, const Shares& cause);
  /// How far each variable moves the function, roughly.
  Shares extents() const;

  void add(double weight, const TaylorModel& term);
  void set_product(const TaylorModel& first, const TaylorModel& second);
  /// The operation as in taylor_series(), on an argument whose values lie in `range`. Returns false
  /// if that has no series.
  bool set_function(formula::Op op, double number, const TaylorModel& argument, Interval range);

 private:
  using Coefficients = std::array<double, most_terms>;
  /// The sums of the coefficients' sizes, by degree.
  using Majorant = std::array<double, highest_model_order + 1>;

  Majorant majorant() const;
  void widen(double amount, const Shares& cause);
  void multiply(const Coefficients& first, const Coefficients& second, int order,
                Coefficients& product) const;

  const Monomials* monomials_;
  Coefficients coefficients_{};
  double radius_ = 0;
  Shares blame_{};
};

}  // namespace gaussgap
