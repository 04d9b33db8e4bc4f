#pragma once

#include <array>

#include "target/dynamics.hpp"

/// The curves u1, u2 and u3 of chapter 4 of Gallie's thesis, as printed, for beta = 1. They are not
/// bounds: each falls below the true distance on some Gaussian target.
namespace gaussgap::thesis {

/// What the curves are made of, at one time. J is the exact flow and L the Gaussian one.
struct Ingredients {
  double velocity = 0;      ///< |vL|, equation (4.20)
  double velocity_gap = 0;  ///< the integrand of (4.29)
  double fisher_to_target = 0;
  double fisher_to_gaussian = 0;
  double kl_to_gaussian = 0;
  double gelbrich = 0;
  double alpha = 0;

  double c1() const;  ///< (4.14)
  double c2() const;  ///< (4.27)
};

/// The integrand of (4.29), which the thesis takes for |vL - v*|, by the 2d-point rule.
double printed_velocity_gap(const Dynamics& dynamics, const Gaussian& law);

/// Integrates u' = source - rate u for the three curves, from ingredients that cannot be had again
/// once the flows have moved on. So no step is ever retried; each one's error sizes the next.
class Curves {
 public:
  Curves() = default;
  /// `scale` is a length and `first_step` a time, both small beside those of the flows.
  Curves(double distance, const Ingredients& ingredients, double scale, double first_step);

  /// Times must rise, and should not pass next_time().
  void advance(double time, const Ingredients& ingredients);
  double next_time() const { return history_.back().time + step_; }
  /// u1, u2 and u3.
  const std::array<double, 3>& values() const { return values_; }
  void persist(State& state);

 private:
  struct Sample {
    double time = 0;
    std::array<double, 3> sources{};
    std::array<double, 3> rates{};
  };

  static Sample sample_of(double time, const Ingredients& ingredients);
  /// A curve at `next`, with its coefficients linear in time or, if `bent`, quadratic.
  double stepped(std::size_t curve, const Sample& next, bool bent) const;

  std::array<double, 3> values_{};
  std::array<Sample, 2> history_{};  ///< an earlier sample, and the latest
  double scale_ = 0;
  double step_ = 0;
};

}  // namespace gaussgap::thesis
