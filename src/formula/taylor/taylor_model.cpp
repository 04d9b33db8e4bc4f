#include "formula/taylor/taylor_model.hpp"

#include <numeric>

namespace gaussgap {
namespace {

/// Of a sum of most_terms products, or of seven such in a row, relative to the terms' sizes.
constexpr double product_rounding = 1e-13;
constexpr double addition_rounding = 2 * proof::epsilon;
/// Covers underflow.
constexpr double least_radius = 1e-290;
/// Keeps the shares of an infinite radius comparable.
constexpr double most_blame = 1e100;

template <class Numbers>
double total_of(const Numbers& numbers) {
  return std::accumulate(numbers.begin(), numbers.end(), 0.0);
}

}  // namespace

TaylorModel::Majorant TaylorModel::majorant() const {
  Majorant sums{};
  for (int degree = 0; degree <= monomials_->order(); ++degree) {
    for (int i = monomials_->below(degree); i < monomials_->below(degree + 1); ++i) {
      sums[degree] += std::abs(coefficients_[i]);
    }
  }
  return sums;
}

Interval TaylorModel::range() const {
  double reach = radius_;
  for (int i = 1; i < monomials_->size(); ++i) reach += std::abs(coefficients_[i]);
  reach += product_rounding * reach + addition_rounding * std::abs(coefficients_[0]);
  if (!std::isfinite(reach)) return {};
  return {coefficients_[0] - reach, coefficients_[0] + reach};
}

void TaylorModel::set_constant(double value) {
  std::fill_n(coefficients_.begin(), monomials_->size(), 0.0);
  coefficients_[0] = value;
  radius_ = 0;
  blame_ = {};
}

void TaylorModel::widen(double amount, int variable) {
  radius_ += amount;
  blame_[variable] += std::min(amount, most_blame);
}

void TaylorModel::widen(double amount, const Shares& cause) {
  radius_ += amount;
  const double total = total_of(cause);
  if (!(total > 0)) return;
  const double blamed = std::min(amount, most_blame);
  for (int v = 0; v < most_model_variables; ++v) blame_[v] += blamed * (cause[v] / total);
}

void TaylorModel::set_interval(Interval values, const Shares& cause) {
  const bool finite = values.defined() && values.finite();
  set_constant(finite ? values.middle() : 0);
  widen(finite ? values.width() / 2 + addition_rounding * values.magnitude() : proof::infinity,
        cause);
}

TaylorModel::Shares TaylorModel::extents() const {
  Shares extents = blame_;
  for (int v = 0; v < monomials_->variables(); ++v) {
    const int linear = Monomials::of_variable(v);
    extents[v] += std::abs(coefficients_[linear]) +
                  std::abs(coefficients_[monomials_->product(linear, linear)]);
  }
  return extents;
}

void TaylorModel::add(double weight, const TaylorModel& term) {
  double size = 0;
#pragma omp simd reduction(+ : size)
  for (int i = 0; i < monomials_->size(); ++i) {
    const double added = weight * term[i];
    size += std::abs(coefficients_[i]) + std::abs(added);
    coefficients_[i] += added;
  }
  radius_ = (radius_ + std::abs(weight) * term.radius_) * (1 + 2 * addition_rounding) +
            addition_rounding * size + least_radius;
  for (int v = 0; v < most_model_variables; ++v) blame_[v] += std::abs(weight) * term.blame_[v];
}

void TaylorModel::multiply(const Coefficients& first, const Coefficients& second, int order,
                           Coefficients& product) const {
  const Monomials& monomials = *monomials_;
  std::fill_n(product.begin(), monomials.below(order + 1), 0.0);
  for (int i = 0; i < monomials.below(order + 1); ++i) {
    const double factor = first[i];
    if (factor == 0) continue;
    const int count = monomials.below(order + 1 - monomials.degree(i));
    for (int j = 0; j < count; ++j) product[monomials.product(i, j)] += factor * second[j];
  }
}

void TaylorModel::set_product(const TaylorModel& first, const TaylorModel& second) {
  const int order = monomials_->order();
  multiply(first.coefficients_, second.coefficients_, order, coefficients_);
  const Majorant left = first.majorant();
  const Majorant right = second.majorant();
  double cut = 0;
  double high = 0;
  for (int degree = 1; degree <= order; ++degree) {
    high += right[order + 1 - degree];
    cut += left[degree] * high;
  }
  const double left_size = total_of(left) + first.radius_;
  const double right_size = total_of(right) + second.radius_;
  radius_ = total_of(left) * second.radius_ + right_size * first.radius_ +
            product_rounding * left_size * right_size + least_radius;
  Shares cause = first.extents();
  const Shares other = second.extents();
  for (int v = 0; v < most_model_variables; ++v) {
    blame_[v] = std::min(right_size, most_blame) * first.blame_[v] +
                std::min(left_size, most_blame) * second.blame_[v];
    cause[v] = cause[v] / (left_size + least_radius) + other[v] / (right_size + least_radius);
  }
  widen(cut, cause);
}

bool TaylorModel::set_function(formula::Op op, double number, const TaylorModel& argument,
                               Interval range) {
  const int order = monomials_->order();
  const double centre = argument[0];
  range = hull(range, Interval::point(centre));
  const std::optional<TaylorSeries> series = taylor_series(op, number, centre, range, order);
  if (!series) return false;
  const auto& terms = series->coefficients;
  int last = order;
  while (last > 0 && terms[last] == 0) --last;

  // Horner's rule. What the argument multiplies n more times needs n degrees fewer.
  Coefficients offset = argument.coefficients_;
  offset[0] = 0;
  set_constant(terms[last]);
  for (int n = last - 1; n >= 0; --n) {
    const Coefficients inner = coefficients_;
    multiply(offset, inner, order - n, coefficients_);
    coefficients_[0] = terms[n];
  }

  // The same on the sizes of the coefficients bounds what was cut off.
  Majorant sizes = argument.majorant();
  sizes[0] = 0;
  const double reach = total_of(sizes);
  const double wider = reach + argument.radius_;
  Majorant kept{std::abs(terms[last])};
  double whole = kept[0];
  double slope = 0;
  for (int n = last - 1; n >= 0; --n) {
    for (int degree = order; degree > 0; --degree) {
      kept[degree] = 0;
      for (int j = 1; j <= degree; ++j) kept[degree] += sizes[j] * kept[degree - j];
    }
    kept[0] = std::abs(terms[n]);
    slope = slope * wider + whole;
    whole = whole * wider + kept[0];
  }
  const double farthest = std::max(range.hi - centre, centre - range.lo) * (1 + addition_rounding);
  double lagrange = series->rest * farthest;
  double scale = series->scale;
  for (int n = 0; n < order; ++n) {
    lagrange *= farthest;
    scale *= std::max(wider, 1.0);
  }
  const double added = whole - total_of(kept) + lagrange +
                       product_rounding * (whole + lagrange + scale) + least_radius;
  const double inherited = std::min(slope * argument.radius_, added);
  widen(inherited, argument.blame_);
  widen(added - inherited, argument.extents());
  return true;
}

}  // namespace gaussgap
