#include "fokker_planck/implicit.hpp"

#include <cmath>

namespace gaussgap::fokker_planck {
namespace {

constexpr int most_terms = 28;
/// The range of h shift. Laguerre's polynomials grow like exp(h shift / 2), and with them rounding.
constexpr double least_product = 0.5;
constexpr double most_product = 9;

std::vector<double> laguerre_values(double x, int count) {
  std::vector<double> values{1, 1 - x};
  for (int n = 1; n + 1 < count; ++n) {
    values.push_back(((2 * n + 1 - x) * values[n] - n * values[n - 1]) / (n + 1));
  }
  return values;
}

/// By Abel's summation, the rest of the series is within this factor of its latest vector.
double largest_partial_sum(const std::vector<double>& values) {
  double sum = 0;
  double largest = 0;
  for (const double value : values) largest = std::max(largest, std::abs(sum += value));
  return largest;
}

}  // namespace

// Modes faster than the time since the last try have died, so a step can be a fraction of it.
double ImplicitSteps::proposal(double age, double duration) const {
  double length = std::min(duration, std::max(wanted_length_, (age - last_age_) / 4));
  if (factors_serve(length)) length = std::min(length, most_product / shift_);
  const double pieces = std::ceil(duration / length);
  return pieces > 1e6 ? length : duration / pieces;
}

bool ImplicitSteps::factors_serve(double length) const {
  const double product = length * shift_;
  return product >= least_product && product <= 2.5 * most_product;
}

double ImplicitSteps::cost_rate(double age, double duration) const {
  const double length = proposal(age, duration);
  // New factors are paid for by the steps that follow, if the run is long enough for them.
  const double uses = std::clamp((budget_.horizon - age) / length, 1.0, 4.0);
  const double factors = factors_serve(length) ? 0 : cost_.factorisation / uses;
  return (last_terms_ * cost_.solve + factors) / length;
}

double ImplicitSteps::step(Field& mass, double age, double duration) {
  const double length = proposal(age, duration);
  if (!rates_) rates_ = generator_->slab_rates(mass);
  if (!factors_serve(length)) {
    resolvent_.reset();
    shift_ = 3 / length;
  }
  if (!resolvent_) resolvent_.emplace(*rates_, shift_, mass);
  const int terms = sum_series(mass, length, budget_.share(age, length) / 2);
  if (terms == 0) {
    wanted_length_ = length / 3;
    last_age_ = age;
    return 0;
  }
  const double growth = terms <= 5    ? 16
                        : terms <= 9  ? 4
                        : terms <= 16 ? 2
                        : terms <= 22 ? 1.3
                                      : 0.9;
  wanted_length_ = std::max(growth * length, growth > 1 ? wanted_length_ : 0);
  last_age_ = age + length;
  last_terms_ = terms;
  return length;
}

void ImplicitSteps::persist(State& state) {
  for (double* number : {&shift_, &wanted_length_, &last_age_}) state.keep(*number);
  state.keep(last_terms_);
  if (state.restoring()) resolvent_.reset();
}

int ImplicitSteps::sum_series(Field& mass, double length, double allowed) {
  const std::vector<double> laguerre = laguerre_values(length * shift_, 2 * most_terms);
  constexpr double rounding = 2e-15;
  const double small_term = std::max(allowed / largest_partial_sum(laguerre), rounding);
  const Index cells = mass.cells().size();

  Field term = mass;
  resolvent_->solve(term);
  for (double& value : term.values()) value *= shift_;
  Field sum = term;
  Field solved = term;
  for (int n = 1; n < most_terms; ++n) {
    resolvent_->solve(solved);
    // The term in L1 and in chi-square, which bounds its effect on KL, and the negative mass.
    std::array<double, 3> sizes{};
    for (Index i = 0; i < cells; ++i) {
      const double value = term.values()[i] -= shift_ * solved.values()[i];
      const double total = sum.values()[i] += laguerre[n] * value;
      solved.values()[i] = value;
      sizes[0] += std::abs(value);
      sizes[1] += value * value / (std::abs(total) + std::abs(value) + 1e-300);
      sizes[2] -= std::min(total, 0.0);
    }
    mass.ranks().sum_in_place(sizes);
    if (sizes[0] <= small_term && sizes[1] <= 1e-17 && sizes[2] <= 1e-16) {
      for (Index i = 0; i < cells; ++i) mass.values()[i] = std::max(sum.values()[i], 0.0);
      mass.normalise();
      return n + 1;
    }
  }
  return 0;
}

}  // namespace gaussgap::fokker_planck
