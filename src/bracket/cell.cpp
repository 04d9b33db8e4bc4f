#include "bracket/cell.hpp"

#include "expectations/enclosed/axis_cell.hpp"

namespace gaussgap::bracket {
namespace {

/// Of the tables of up to three axes and of the sums, relative to the mass and the terms' sizes.
constexpr double integral_rounding = 5 * AxisCell::table_rounding;

}  // namespace

std::pair<Cell, Cell> Cell::halves(int variable) const {
  Cell lower = *this;
  lower.half[variable] /= 2;
  Cell upper = lower;
  lower.centre[variable] -= lower.half[variable];
  upper.centre[variable] += lower.half[variable];
  return {lower, upper};
}

Interval Cell::squares() const {
  double least = 0;
  double most = 0;
  for (int a = 0; a < dimension; ++a) {
    least += std::pow(std::max(std::abs(centre[a]) - half[a], 0.0), 2);
    most += std::pow(std::abs(centre[a]) + half[a], 2);
  }
  return outward(least, most);
}

std::vector<Cell> cells_in_ball(const std::vector<double>& breaks, int dimension, double radius) {
  std::vector<Cell> cells(1, Cell{dimension});
  cells[0].half[dimension] = 1;
  for (int a = 0; a < dimension; ++a) {
    for (Cell cell : std::exchange(cells, {})) {
      for (std::size_t k = 0; k + 1 < breaks.size(); ++k) {
        cell.centre[a] = (breaks[k] + breaks[k + 1]) / 2;
        cell.half[a] = (breaks[k + 1] - breaks[k]) / 2;
        if (cell.squares().lo <= radius * radius) cells.push_back(cell);
      }
    }
  }
  return cells;
}

CellIntegrals::CellIntegrals(const Monomials& monomials, int dimension)
    : monomials_(monomials), dimension_(dimension) {
  const int base = 2 * monomials.order() + 1;
  for (int m = 0; m < monomials.size(); ++m) {
    int code = 0;
    for (int a = dimension - 1; a >= 0; --a) code = base * code + monomials.powers(m)[a];
    codes_.push_back(code);
    time_powers_.push_back(monomials.powers(m)[dimension]);
  }
  moments_.resize(static_cast<std::size_t>(std::lround(std::pow(base, dimension))));
}

void CellIntegrals::move_to(const Cell& cell) {
  const int base = 2 * monomials_.order() + 1;
  moments_[0] = 1;
  for (int a = 0, filled = 1; a < dimension_; ++a, filled *= base) {
    const AxisCell& axis = AxisCell::get(cell.centre[a], cell.half[a]);
    for (int n = base - 1; n >= 0; --n) {
      for (int k = 0; k < filled; ++k) moments_[n * filled + k] = moments_[k] * axis.moments[n];
    }
  }
  mass_ = moments_[0] * (1 + integral_rounding);
}

CellIntegrals::Squares CellIntegrals::squares(const TaylorModel& model) const {
  // The means of the powers of s over [-1, 1].
  static constexpr std::array<double, 2 * highest_model_order + 1> in_time{
      1, 0, 1. / 3, 0, 1. / 5, 0, 1. / 7, 0, 1. / 9, 0, 1. / 11, 0, 1. / 13, 0, 1. / 15};
  Squares result;
  double size = 0;
  for (int i = 0; i < monomials_.size(); ++i) {
    const double* const moments = moments_.data() + codes_[i];
    const double* const means = in_time.data() + time_powers_[i];
    double row = model[i] * moments[codes_[i]] * means[time_powers_[i]] / 2;
    for (int j = 0; j < i; ++j) row += model[j] * moments[codes_[j]] * means[time_powers_[j]];
    result.mean += 2 * model[i] * row;
    size += std::abs(model[i]);
    if (time_powers_[i] > 0) {
      result.motion += std::abs(model[i]);
      continue;
    }
    row = model[i] * moments[codes_[i]] / 2;
    for (int j = 0; j < i; ++j) row += time_powers_[j] > 0 ? 0 : model[j] * moments[codes_[j]];
    result.at_middle += 2 * model[i] * row;
  }
  result.rounding = integral_rounding * size * size * mass_;
  return result;
}

Interval CellIntegrals::square(const TaylorModel& model) const {
  const Squares known = squares(model);
  const double rest = model.radius() * std::sqrt(mass_);
  return {std::pow(std::fdim(std::sqrt(std::fdim(known.mean, known.rounding)), rest), 2),
          std::pow(std::sqrt(known.mean + known.rounding) + rest, 2)};
}

Interval CellIntegrals::integral(const TaylorModel& model) const {
  double sum = 0;
  for (int i = 0; i < monomials_.size(); ++i) sum += model[i] * moments_[codes_[i]];
  const double error = mass_ * (model.radius() + integral_rounding * model.range().magnitude());
  return {sum - error, sum + error};
}

double CellIntegrals::peak_square(const TaylorModel& model) const {
  const Squares known = squares(model);
  const double rest = (model.radius() + known.motion) * std::sqrt(mass_);
  return std::pow(std::sqrt(known.at_middle + known.rounding) + rest, 2);
}

}  // namespace gaussgap::bracket
