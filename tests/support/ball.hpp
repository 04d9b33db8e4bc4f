#pragma once

#include <arb.h>
#include <arb_hypgeom.h>

#include <stdexcept>

#include "formula/proof/enclosure.hpp"

// Arb's ball arithmetic, as the independent check on intervals and series.
namespace gaussgap::exact {

inline constexpr slong bits = 256;

class Ball {
 public:
  Ball(double value = 0) {  // NOLINT(google-explicit-constructor)
    arb_init(ball_);
    arb_set_d(ball_, value);
  }
  Ball(const Ball& other) : Ball() { arb_set(ball_, other.ball_); }
  Ball& operator=(const Ball& other) {
    if (this != &other) arb_set(ball_, other.ball_);
    return *this;
  }
  ~Ball() { arb_clear(ball_); }

  arb_ptr get() { return ball_; }
  arb_srcptr get() const { return ball_; }
  double value() const { return arf_get_d(arb_midref(ball_), ARF_RND_NEAR); }
  bool finite() const { return arb_is_finite(ball_) != 0; }

  /// False only if the ball lies wholly outside.
  bool meets(Interval range) const {
    return range.defined() && arb_lt(ball_, Ball(range.lo).ball_) == 0 &&
           arb_gt(ball_, Ball(range.hi).ball_) == 0;
  }

  template <class Function>
  Ball map(Function function) const {
    Ball result;
    function(result.ball_, ball_, bits);
    return result;
  }
  template <class Function>
  Ball map(Function function, const Ball& other) const {
    Ball result;
    function(result.ball_, ball_, other.ball_, bits);
    return result;
  }

 private:
  arb_t ball_;  // NOLINT(modernize-avoid-c-arrays)
};

inline Ball operator+(const Ball& a, const Ball& b) { return a.map(arb_add, b); }
inline Ball operator-(const Ball& a, const Ball& b) { return a.map(arb_sub, b); }
inline Ball operator*(const Ball& a, const Ball& b) { return a.map(arb_mul, b); }
inline Ball operator/(const Ball& a, const Ball& b) { return a.map(arb_div, b); }

/// As formula::scalar_value.
inline Ball value_of(formula::Op op, double number, double first, double second = 0) {
  using formula::Op;
  const Ball x = first;
  const auto sigmoid = [](const Ball& y) { return 1 / (1 + (0 - y).map(arb_exp)); };
  switch (op) {
    case Op::product:
      return x * second;
    case Op::maximum:
      return x.map(arb_max, second);
    case Op::log_add_exp:
      return (x.map(arb_exp) + Ball(second).map(arb_exp)).map(arb_log);
    case Op::power:
    case Op::vanishing_power:
      return x.map(arb_pow, number);
    case Op::log_slope:
      return 1 / x;
    case Op::exp:
      return x.map(arb_exp);
    case Op::expm1:
      return x.map(arb_expm1);
    case Op::log:
      return x.map(arb_log);
    case Op::log1p:
      return x.map(arb_log1p);
    case Op::sigmoid:
      return sigmoid(x);
    case Op::bell:
      return sigmoid(x) * sigmoid(0 - x);
    case Op::log_cosh:
      return x.map(arb_cosh).map(arb_log);
    case Op::sin:
      return x.map(arb_sin);
    case Op::cos:
      return x.map(arb_cos);
    case Op::sinh:
      return x.map(arb_sinh);
    case Op::cosh:
      return x.map(arb_cosh);
    case Op::tanh:
      return x.map(arb_tanh);
    case Op::asin:
      return x.map(arb_asin);
    case Op::atan:
      return x.map(arb_atan);
    case Op::asinh:
      return x.map(arb_asinh);
    case Op::erf:
      return x.map(arb_hypgeom_erf);
    case Op::erfc:
      return x.map(arb_hypgeom_erfc);
    case Op::abs:
      return std::abs(first);
    case Op::sign:
      return first == 0 ? 0 : std::copysign(1.0, first);
    default:
      throw std::logic_error("no such function");
  }
}

}  // namespace gaussgap::exact
