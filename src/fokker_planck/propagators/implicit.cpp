#include "fokker_planck/propagators/implicit.hpp"

#include <cmath>

#include "numerics/simd/vector_math.hpp"

namespace gaussgap::fokker_planck {
namespace {

constexpr int most_terms = 28;
/// A shorter span, with a multigrid made for the latest masses, may succeed after a stall.
constexpr int most_stalls = 5;
/// The range of h shift. Laguerre's polynomials grow like exp(h shift / 2), and with them rounding.
constexpr double least_product = 0.5;
constexpr double most_product = 9;
/// The errors of iterative solves stay in all later terms, so they must be this many times below
/// the last term.
constexpr double solves_finer = 8;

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

/// Adds a multiple of a term to a sum. Returns the term's size in L1, its size in chi-square, which
/// bounds its effect on KL, and the sum's negative mass.
GAUSSGAP_VECTORISED std::array<double, 3> add_term(std::span<const double> term, double factor,
                                                   double* sum) {
  const double* values = term.data();
  const Index count = std::ssize(term);
  double absolute = 0;
  double relative = 0;
  double negative = 0;
#pragma omp simd reduction(+ : absolute, relative, negative)
  for (Index i = 0; i < count; ++i) {
    const double total = sum[i] += factor * values[i];
    absolute += std::abs(values[i]);
    relative += values[i] * values[i] / (std::abs(total) + std::abs(values[i]) + 1e-300);
    negative += (std::abs(total) - total) / 2;
  }
  return {absolute, relative, negative};
}

}  // namespace

ImplicitSteps::ImplicitSteps(const Generator& generator, ErrorBudget budget, double memory_bytes)
    : generator_(&generator),
      budget_(budget),
      surest_(resolvent_cost(generator, memory_bytes).value()),
      cost_(generator.is_signed() ? surest_ : surest_.or_quicker(generator.grid())) {}

// Modes faster than the time since the last try have died, so a span can be a fraction of it.
double ImplicitSteps::proposal(double age) const {
  const double wanted = std::max(wanted_span_, (age - origin_age_ - span_) / 4);
  const double length = std::min(wanted, std::max(budget_.horizon - age, age / 4));
  return factors_serve(length) ? std::min(length, most_product / shift_) : length;
}

bool ImplicitSteps::factors_serve(double length) const {
  const double product = length * shift_;
  // Costly factors are kept for longer, until short spans have cost as much and would do so again.
  const double spans_per_set_up = cost_.set_up / (last_terms_ * cost_.solve);
  const double spans_left = (budget_.horizon - origin_age_) * shift_ / most_product;
  const bool outgrown = std::min<double>(spans_with_shift_, spans_left) > spans_per_set_up;
  const double patience = std::max(2.5, outgrown ? 0 : spans_per_set_up);
  return product >= least_product && product <= patience * most_product;
}

double ImplicitSteps::cost_rate(double age) const {
  if (origin_) return 0;
  const double length = proposal(age);
  // New factors are paid for by the spans that follow, if the run is long enough for them.
  const double uses = std::clamp((budget_.horizon - age) / length, 1.0, 4.0);
  const double factors = factors_serve(length) ? 0 : cost_.set_up / uses;
  return (last_terms_ * cost_.solve + factors) /
         std::min(length, budget_.horizon - age + 1e-9 * age);
}

bool ImplicitSteps::begin_span(const Field& mass, double age) {
  span_ = proposal(age);
  origin_age_ = age;
  origin_ = mass;
  terms_.clear();
  if (!factors_serve(span_)) {
    resolvent_.reset();
    shift_ = 4 / span_;
    spans_with_shift_ = 0;
  }
  ++spans_with_shift_;
  Field at_end = mass.blank();
  const int terms = sum_series(span_, at_end);
  if (terms == 0) return false;
  const double growth = terms <= 3    ? 100
                        : terms <= 5  ? 16
                        : terms <= 9  ? 4
                        : terms <= 16 ? 2
                        : terms <= 22 ? 1.3
                                      : 0.9;
  wanted_span_ = growth * span_;
  last_terms_ = terms;
  return true;
}

double ImplicitSteps::continue_span(Field& mass, double age, double duration) {
  const double done = age - origin_age_;
  const bool ends = done + duration >= span_ * (1 - 1e-9);
  const double length = done + duration <= span_ * (1 + 1e-9) ? duration : span_ - done;
  if (sum_series(done + length, mass) == 0) return 0;
  if (ends) origin_.reset();
  return length;
}

double ImplicitSteps::step(Field& mass, double age, double duration) {
  try {
    const double length = origin_ || begin_span(mass, age) ? continue_span(mass, age, duration) : 0;
    if (length > 0) return length;
  } catch (const NoConvergence& stall) {
    if (++stalls_ > most_stalls) {
      throw ComputeError(
          "at t = {:g} {}; elimination, which cannot stall, needs fewer cells and no -pc_type", age,
          stall.what());
    }
    cost_ = surest_;
    resolvent_.reset();
  }
  wanted_span_ = span_ / 3;
  origin_age_ = age;
  span_ = 0;
  origin_.reset();
  return 0;
}

void ImplicitSteps::persist(State& state, const Field& like) {
  state.hint("shift", shift_);
  state.hint("origin_age", origin_age_);
  state.hint("span", span_);
  state.hint("wanted_span", wanted_span_);
  state.hint("last_terms", last_terms_);
  state.hint("spans_with_shift", spans_with_shift_);
  state.hint("stalls", stalls_);
  if (stalls_ > 0) cost_ = surest_;
  bool within_span = origin_.has_value();
  state.hint("within_span", within_span);
  if (state.restoring()) {
    resolvent_.reset();
    terms_.clear();
    origin_ = within_span ? std::optional(like.blank()) : std::nullopt;
  }
  if (origin_) state.keep("origin", *origin_);
}

const Field& ImplicitSteps::term(int n, double tolerance) {
  if (n < std::ssize(terms_)) return terms_[n];
  Field next = n == 0 ? *origin_ : terms_.back();
  if (!links_) links_.emplace(links_of(*generator_, next));
  if (!resolvent_) {
    resolvent_.emplace(*links_, shift_, cost_.preconditioner, *origin_,
                       Resolvent::tail_floor(next.grid()));
    effort_ += cost_.set_up;
  }
  resolvent_->apply(next, tolerance);
  effort_ += cost_.solve;
  if (n > 0) next.vector() = terms_.back().vector() - next.vector();
  return terms_.emplace_back(std::move(next));
}

int ImplicitSteps::sum_series(double length, Field& mass) {
  const std::vector<double> laguerre = laguerre_values(length * shift_, 2 * most_terms);
  const double rounding = Resolvent::is_direct(cost_.preconditioner)
                              ? 2e-15
                              : solves_finer * Resolvent::finest_tolerance;
  const double allowed = budget_.share(origin_age_, span_) / 2;
  const double small_term = std::max(allowed / largest_partial_sum(laguerre), rounding);
  const double tolerance = small_term / solves_finer;
  Field sum = term(0, tolerance);
  for (int n = 1; n < most_terms; ++n) {
    auto sizes = add_term(term(n, tolerance).values(), laguerre[n], sum.values().data());
    mass.ranks().sum_in_place(sizes);
    if (!(sizes[0] <= small_term)) continue;
    if (!generator_->is_signed()) {
      if (!(sizes[1] <= 1e-17 && sizes[2] <= 1e-16)) continue;
      for (double& value : sum.values()) value = std::max(value, 0.0);
    }
    sum.normalise();
    mass = std::move(sum);
    return n + 1;
  }
  return 0;
}

}  // namespace gaussgap::fokker_planck
