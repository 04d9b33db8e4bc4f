#pragma once

#include <map>
#include <memory>
#include <span>

#include "formula/taylor/taylor_model.hpp"

namespace gaussgap {

/// |f| <= factor rho^degree exp(rate rho^rate_degree), for all rho >= 1.
struct Growth {
  double factor = proof::infinity;
  double degree = 0;
  double rate = 0;
  double rate_degree = 0;
};

/// Evaluates some expressions in Taylor models. Their last variable is the time.
class ModelProgram {
 public:
  ModelProgram(formula::Expressions expressions, const Monomials& monomials);

  /// How many models an evaluation makes.
  std::size_t steps() const { return models_.size(); }

  /// One model a variable.
  void evaluate(std::span<const TaylorModel> inputs);
  /// If just one sign() may have jumped in the last evaluation, the model of its argument.
  const TaylorModel* only_jump() const;
  /// Repeats that evaluation with this value for the sign.
  void evaluate_side(double sign);
  const TaylorModel& operator[](std::size_t root) const { return models_[plan_.roots()[root]]; }

  /// Bounds all the expressions on `box`, stretched rho times about its middle in all but the time.
  Growth growth(std::span<const Interval> box);

 private:
  /// From those of its operands.
  Interval range_of(std::size_t step, std::span<const Interval> box) const;
  void limit_quadratics(const Monomials& monomials);
  void model_step(std::size_t step);
  void model_function(std::size_t step);
  void model_join(std::size_t step);

  std::unique_ptr<formula::Expressions> expressions_;
  std::map<formula::NodeId, double> known_caps_;
  proof::Enclosure plan_;
  std::vector<Interval> limits_;  ///< on each step's values, wherever it is evaluated
  std::vector<TaylorModel> models_;
  std::vector<Interval> ranges_;
  TaylorModel lead_;
  std::vector<std::size_t> jumps_;
};

}  // namespace gaussgap
