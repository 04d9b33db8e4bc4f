#include "bracket/model_arithmetic.hpp"

namespace gaussgap::bracket {

TaylorModel operator*(const TaylorModel& first, const TaylorModel& second) {
  TaylorModel product = first;
  product.set_product(first, second);
  return product;
}

TaylorModel operator+(TaylorModel first, const TaylorModel& second) {
  first.add(1, second);
  return first;
}

TaylorModel operator-(TaylorModel first, const TaylorModel& second) {
  first.add(-1, second);
  return first;
}

TaylorModel reciprocal(const TaylorModel& model) {
  TaylorModel inverse = model;
  const Interval range = model.range();
  if (!range.finite() || !inverse.set_function(formula::Op::power, -1, model, range)) {
    inverse.set_interval({}, model.extents());
  } else if (const Interval plain = outward(1 / range.hi, 1 / range.lo);
             !(inverse.radius() < plain.width() / 2)) {
    inverse.set_interval(plain, model.extents());
  }
  return inverse;
}

}  // namespace gaussgap::bracket
