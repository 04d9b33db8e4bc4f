#include "bounds/group_expansion.hpp"

#include "gaussian/quadrature/legendre_panels.hpp"
#include "numerics/special/normal.hpp"

namespace gaussgap {
namespace {

/// How many standard deviations each box reaches beyond the mean's travel.
constexpr std::array box_reaches{12.0, 7.0, 5.0, 3.0};
/// The highest order that a Taylor model holds, by its number of variables.
constexpr std::array expansion_orders{0, 7, 7, 5, 4};

// The columns of the factors. The covariance is U V U', with a diagonal V and a unit triangle U.
constexpr int mean_factor(int variable) { return variable; }
constexpr int shear_factor(int row, int column) { return 3 + row + column; }
constexpr int variance_factor(int variable, int power) { return 6 + 3 * variable + power; }
constexpr int factor_count = variance_factor(2, 3) + 1;

// Cells for a term in one variable, in half-widths of the innermost box, from the centre outwards
// on either side. The last ones reach past the outer box.
constexpr std::array cell_edges{0.0, 0.25, 0.5, 0.75, 1.0, 1.25, 1.5, 1.75, 2.0, 3.0, 4.0};
constexpr int cell_count = 2 * (cell_edges.size() - 1);
constexpr int fitted_order = 5;

Interval cell_span(int cell) {
  const Interval span{cell_edges[cell / 2], cell_edges[cell / 2 + 1]};
  return cell % 2 == 0 ? span : -span;
}

/// From the values at the cells' centres to the coefficients of least squares under the Gaussian.
const Matrix& least_squares_on_cells() {
  static const Matrix map = [] {
    Matrix powers(cell_count, fitted_order + 1);
    Vector weights(cell_count);
    for (int cell = 0; cell < cell_count; ++cell) {
      const double centre = cell_span(cell).middle();
      weights[cell] = normal_density(box_reaches.back() * centre);
      for (int power = 0; power <= fitted_order; ++power)
        powers(cell, power) = std::pow(centre, power);
    }
    const Matrix weighted = powers.transpose() * weights.asDiagonal();
    return solve(weighted * powers, weighted);
  }();
  return map;
}

TaylorModel polynomial_of(const Eigen::Ref<const Vector>& coefficients, const TaylorModel& place,
                          const Monomials& monomials) {
  TaylorModel sum(monomials);
  TaylorModel term(monomials);
  for (const double coefficient : coefficients.reverse()) {
    term.set_product(sum, place);
    sum.set_constant(coefficient);
    sum.add(1, term);
  }
  return sum;
}

const Monomials& monomials_for(const TermGroup& group) {
  const auto axes = static_cast<int>(group.basis.rows());
  const std::vector<int> support = group.field.graph.support(group.field.roots);
  const bool timed = axes == 0 || (!support.empty() && support.back() == axes);
  const int most = expansion_orders[axes + (timed ? 1 : 0)];
  if (timed) return Monomials::get(axes + 1, most);
  return Monomials::get(axes, std::clamp(group.regularity.degree.value_or(most), 2, most));
}

}  // namespace

const QuarticRule& QuarticRule::get() {
  static const QuarticRule made = [] {
    const AxisRule legendre = legendre_panels<quartic_nodes>({0.0, 1.0});
    QuarticRule rule;
    rule.times = legendre.nodes;
    rule.weights = legendre.weights;
    for (int k = 0; k < quartic_nodes; ++k) {
      const double s = rule.times[k];
      const double r = 1 - s;
      const Eigen::RowVector4d cubic{r * r * r, 3 * r * r * s, 3 * r * s * s, s * s * s};
      rule.values.row(k) << r * cubic, 0;
      rule.values.row(k).tail<4>() += s * cubic;
      rule.rates.row(k) << -4 * cubic, 0;
      rule.rates.row(k).tail<4>() += 4 * cubic;
    }
    return rule;
  }();
  return made;
}

GroupExpansion::GroupExpansion(const TermGroup& group)
    : dimension_(group.outputs.rows()),
      axes_(static_cast<int>(group.basis.rows())),
      monomials_(monomials_for(group)),
      program_(group.field, monomials_),
      projected_(5, axes_ * (axes_ + 1)),
      boxes_(box_reaches.size(),
             {{}, Matrix(monomials_.size(), group.outputs.cols()), Vector(group.outputs.cols())}),
      inputs_(axes_ + 1, TaylorModel(monomials_)),
      outer_box_(axes_ + 1, Interval::point(0)),
      remainders_(group.outputs.cols()),
      products_(group.outputs.cols(), group.outputs.cols()),
      moments_(quartic_nodes, projected_.cols()),
      factors_(quartic_nodes, factor_count),
      norms_(quartic_nodes, monomials_.size()),
      coefficients_(quartic_nodes, monomials_.size() * group.outputs.cols()) {
  for (Index axis = 0; axis < dimension_; ++axis) {
    for (Index j = 0; j < axes_; ++j) {
      if (group.basis(j, axis) != 0) basis_.push_back({axis, j, group.basis(j, axis)});
    }
    for (Index k = 0; k < group.outputs.cols(); ++k) {
      if (group.outputs(axis, k) != 0) outputs_.push_back({axis, k, group.outputs(axis, k)});
    }
  }
  for (int m = monomials_.below(2); m < monomials_.size(); ++m) {
    if (monomials_.powers(m)[axes_] == 0) nonlinear_.push_back(m);
  }
  for (int i = monomials_.variables(); i-- > 0;) plan_substitution(i, -1, mean_factor(i));
  for (int i = 1; i < axes_; ++i) {
    for (int j = 0; j < i; ++j) plan_substitution(i, j, shear_factor(i, j));
  }
  for (int i = 0; i < axes_; ++i) plan_hermite(i);
}

// Horner's rule, repeated, adds a factor to a variable, times the variable `added` if there is one.
// The time has no spread, so one pass gives all that is needed of it.
void GroupExpansion::plan_substitution(int variable, int added, int factor) {
  const bool is_time = variable == axes_;
  for (int pass = 0; pass < (is_time ? 1 : monomials_.order()); ++pass) {
    for (int power = monomials_.order(); power > pass; --power) {
      for (int m = 0; m < monomials_.size(); ++m) {
        Monomials::Powers powers = monomials_.powers(m);
        if (powers[variable] != power || (!is_time && powers[axes_] > 0)) continue;
        --powers[variable];
        if (added >= 0) ++powers[added];
        updates_.push_back({monomials_.find(powers), m, factor});
      }
    }
  }
}

// Under the variance v, x^(n + 2k) holds He_n (n + 2k)! v^k / (n! k! 2^k) times.
void GroupExpansion::plan_hermite(int variable) {
  for (int m = 0; m < monomials_.size(); ++m) {
    Monomials::Powers powers = monomials_.powers(m);
    double weight = 1;
    for (int k = 1; powers[axes_] == 0 && monomials_.degree(m) + 2 * k <= monomials_.order(); ++k) {
      powers[variable] += 2;
      weight *= powers[variable] * (powers[variable] - 1) / (2.0 * k);
      updates_.push_back({m, monomials_.find(powers), variance_factor(variable, k), weight});
    }
  }
}

std::vector<Index> GroupExpansion::slope_entries() const {
  std::vector<Index> entries;
  for (const Entry& output : outputs_) {
    for (const Entry& input : basis_) entries.push_back(output.axis * dimension_ + input.axis);
  }
  return entries;
}

// A quartic lies between the least and the greatest of its coefficients.
void GroupExpansion::project(const QuarticPath& path) {
  constexpr double margin = 8 * proof::epsilon;
  projected_.setZero();
  for (const Entry& first : basis_) {
    projected_.col(first.own) += first.weight * path.moments.col(first.axis);
    for (const Entry& second : basis_) {
      projected_.col(axes_ * (first.own + 1) + second.own) +=
          first.weight * second.weight *
          path.moments.col(dimension_ * (first.axis + 1) + second.axis);
    }
  }
  for (int j = 0; j < axes_; ++j) {
    const Interval means{projected_.col(j).minCoeff(), projected_.col(j).maxCoeff()};
    centres_[j] = means.middle();
    travels_[j] = means.width() / 2 + margin * means.magnitude();
    deviations_[j] = std::sqrt(projected_.col(axes_ * (j + 1) + j).maxCoeff());
  }
  centres_[axes_] = path.begin + path.length / 2;
  travels_[axes_] = path.length / 2 + margin * std::abs(centres_[axes_]);
}

bool GroupExpansion::model_on_box(std::size_t level) {
  constexpr double share_of_residual = 0.02;
  BoxModel& box = boxes_[level];
  double spread = 1;  // the least standard deviation, in half-widths
  for (int j = 0; j < monomials_.variables(); ++j) {
    box.half_widths[j] = travels_[j] + box_reaches[level] * deviations_[j];
    inputs_[j][0] = centres_[j];
    inputs_[j][Monomials::of_variable(j)] = box.half_widths[j];
    if (level == 0) outer_box_[j] = inputs_[j].range();
    if (j < axes_) spread = std::min(spread, deviations_[j] / box.half_widths[j]);
  }
  program_.evaluate(inputs_);
  double allowed = 0;
  for (Index k = 0; k < box.radii.size(); ++k) {
    const TaylorModel& model = program_[k];
    box.radii[k] = model.radius();
    for (int m = 0; m < monomials_.size(); ++m) box.coefficients(m, k) = model[m];
    for (const int m : nonlinear_) {
      if (monomials_.degree(m) > 3) break;
      allowed += std::abs(model[m]) * spread * spread * (monomials_.degree(m) == 3 ? spread : 1);
    }
  }
  residual_guess_ = allowed;
  const double rounding = 1e-11 * box.coefficients.lpNorm<1>();
  return axes_ == 0 || box.radii.sum() <= share_of_residual * allowed + rounding;
}

double GroupExpansion::far_square(double size) const {
  constexpr double reach = box_reaches.front();
  const double decay =
      reach - 2 * (std::max<double>(growth_.degree, monomials_.order()) + growth_.rate) / reach;
  if (!(decay > 0 && (growth_.rate == 0 || growth_.rate_degree <= 1))) return INFINITY;
  const double far = growth_.factor * std::exp(growth_.rate) + size;
  return 2 * axes_ * normal_density(reach) / decay * far * far;
}

// The polynomial is the innermost box's. Each larger box bounds its error on the mass that the next
// leaves out, and the formula's growth bounds it beyond them all.
void GroupExpansion::bound_remainders(std::size_t innermost) {
  const BoxModel& inner = boxes_[innermost];
  growth_ = axes_ > 0 ? program_.growth(outer_box_) : Growth{0};
  for (Index k = 0; k < remainders_.size(); ++k) {
    double square = inner.radii[k] * inner.radii[k];
    double outer_size = inner.coefficients.col(k).lpNorm<1>();
    for (std::size_t level = innermost; level-- > 0;) {
      const BoxModel& box = boxes_[level];
      double gap = box.radii[k];
      outer_size = 0;
      for (int m = 0; m < monomials_.size(); ++m) {
        double stretched = inner.coefficients(m, k);
        for (int j = 0; j < axes_; ++j) {
          for (int p = 0; p < monomials_.powers(m)[j]; ++p)
            stretched *= box.half_widths[j] / inner.half_widths[j];
        }
        gap += std::abs(box.coefficients(m, k) - stretched);
        outer_size += std::abs(stretched);
      }
      gap += 64 * proof::epsilon * outer_size;
      square += 2 * axes_ * normal_mass_below(-box_reaches[level + 1]) * gap * gap;
    }
    remainders_[k] = std::sqrt(square + far_square(outer_size));
  }
}

// A Taylor polynomial errs widely past its radius of convergence, as that of tanh does. Any other
// polynomial serves too, if its error is bounded on each cell.
bool GroupExpansion::fit_on_cells() {
  BoxModel& box = boxes_.back();
  const double half = travels_[0] + box_reaches.back() * deviations_[0];
  const Index outputs = remainders_.size();
  std::vector<TaylorModel> gaps;
  Matrix values(cell_count, outputs);
  for (int cell = 0; cell < cell_count; ++cell) {
    TaylorModel& input = inputs_[0];
    input.set_constant(centres_[0] + half * cell_span(cell).middle());
    input[1] = half * cell_span(cell).width() / 2;
    input.widen(4 * proof::epsilon * (std::abs(centres_[0]) + cell_edges.back() * half), 0);
    program_.evaluate(inputs_);
    for (Index k = 0; k < outputs; ++k) values(cell, k) = gaps.emplace_back(program_[k])[0];
  }
  inputs_[0].set_constant(0);
  const Matrix fit = least_squares_on_cells().lazyProduct(values);

  // Each pair of cells adds what its gap has over those within it, on all the mass beyond them.
  Vector squares = Vector::Zero(outputs);
  Vector highest = Vector::Zero(outputs);
  for (int cell = 0; cell < cell_count; ++cell) {
    const double reach = (half * cell_edges[cell / 2] - travels_[0]) / deviations_[0];
    const double mass = std::min(2 * normal_mass_below(-reach), 1.0);
    TaylorModel place(monomials_);
    place[0] = cell_span(cell).middle();
    place[1] = cell_span(cell).width() / 2;
    for (Index k = 0; k < outputs; ++k) {
      TaylorModel& gap = gaps[cell * outputs + k];
      gap.add(-1, polynomial_of(fit.col(k), place, monomials_));
      const double square = std::pow(gap.range().or_anything().magnitude(), 2);
      squares[k] += mass * std::max(square - highest[k], 0.0);
      highest[k] = std::max(highest[k], square);
    }
  }
  const double stretch = boxes_.front().half_widths[0] / half;
  for (Index k = 0; k < outputs; ++k) {
    squares[k] += far_square(std::pow(stretch, fitted_order) * fit.col(k).lpNorm<1>());
  }
  if (!(squares.cwiseSqrt().sum() < remainders_.sum())) return false;
  remainders_ = squares.cwiseSqrt();
  box.half_widths[0] = half;
  box.coefficients.setZero();
  box.coefficients.topRows(fitted_order + 1) = fit;
  return true;
}

void GroupExpansion::find_factors(const Widths& half_widths, double length) {
  const QuarticRule& rule = QuarticRule::get();
  moments_.matrix() = rule.values.lazyProduct(projected_);
  if (monomials_.variables() > axes_) {
    factors_.col(mean_factor(axes_)) = (rule.times - 0.5) * (length / half_widths[axes_]);
  }
  for (int i = 0; i < axes_; ++i) {
    factors_.col(mean_factor(i)) = (moments_.col(i) - centres_[i]) * (1 / half_widths[i]);
    for (int j = 0; j <= i; ++j) {
      auto rest = moments_.col(axes_ * (i + 1) + j);
      rest *= 1 / (half_widths[i] * half_widths[j]);
      for (int k = 0; k < j; ++k) {
        rest -= factors_.col(shear_factor(i, k)) * factors_.col(shear_factor(j, k)) *
                factors_.col(variance_factor(k, 1));
      }
      if (j < i) factors_.col(shear_factor(i, j)) = rest / factors_.col(variance_factor(j, 1));
    }
    const auto variance = moments_.col(axes_ * (i + 1) + i);
    factors_.col(variance_factor(i, 1)) = variance;
    factors_.col(variance_factor(i, 2)) = variance.square();
    factors_.col(variance_factor(i, 3)) = variance.cube();
  }
  // The mean square of He_n is n! v^n. These include the rule's weights.
  for (const int m : nonlinear_) {
    norms_.col(m) = rule.weights;
    for (int j = 0; j < axes_; ++j) {
      for (int p = 1; p <= monomials_.powers(m)[j]; ++p)
        norms_.col(m) *= p * factors_.col(variance_factor(j, 1));
    }
  }
}

void GroupExpansion::add_moments(ExpandedField& field, const BoxModel& model) {
  const auto term = [&](Index output, Index m) {
    return coefficients_.col(output * monomials_.size() + m);
  };
  for (Index k = 0; k < products_.rows(); ++k) {
    for (int m = 0; m < monomials_.size(); ++m) term(k, m).setConstant(model.coefficients(m, k));
    for (const auto& [to, from, factor, weight] : updates_) {
      term(k, to) += weight * factors_.col(factor) * term(k, from);
    }
    // The slope returns from the sheared variables to the box's.
    for (int j = axes_; j-- > 0;) {
      for (int i = j + 1; i < axes_; ++i)
        term(k, 1 + j) -= term(k, 1 + i) * factors_.col(shear_factor(i, j));
    }
    for (Index l = 0; l <= k; ++l) {
      double sum = 0;
      for (const int m : nonlinear_) sum += (norms_.col(m) * term(k, m) * term(l, m)).sum();
      products_(k, l) = products_(l, k) = sum;
    }
  }
  for (const Entry& output : outputs_) {
    field.mean.col(output.axis) += output.weight * term(output.own, 0);
    field.remainder[output.axis] += std::abs(output.weight) * remainders_[output.own];
    for (const Entry& input : basis_) {
      field.slope.col(output.axis * dimension_ + input.axis) += output.weight * input.weight /
                                                                model.half_widths[input.own] *
                                                                term(output.own, 1 + input.own);
    }
  }
  for (auto first = outputs_.begin(); first != outputs_.end();) {
    const auto last = std::find_if(first, outputs_.end(),
                                   [&](const Entry& entry) { return entry.axis != first->axis; });
    double square = 0;
    for (auto a = first; a != last; ++a) {
      for (auto b = first; b != last; ++b)
        square += a->weight * b->weight * products_(a->own, b->own);
    }
    field.residual[first->axis] += std::sqrt(std::abs(square));
    first = last;
  }
}

void GroupExpansion::add_to(ExpandedField& field, const QuarticPath& path) {
  project(path);
  std::size_t level = 0;
  while (!model_on_box(level) && level + 1 < boxes_.size()) ++level;
  bound_remainders(level);
  constexpr double share_worth_a_fit = 0.25;
  const bool may_fit =
      axes_ == 1 && monomials_.variables() == 1 && monomials_.order() >= fitted_order;
  const double rounding = 1e-9 * boxes_[level].coefficients.lpNorm<1>();
  if (may_fit && !(remainders_.sum() <= share_worth_a_fit * residual_guess_ + rounding) &&
      fit_on_cells()) {
    level = boxes_.size() - 1;
  }
  const BoxModel& model = boxes_[level];
  find_factors(model.half_widths, path.length);
  add_moments(field, model);

  // An error in a variable's mean moves the polynomial by at most its order times its size.
  double offsets = 1;
  for (int j = 0; j < monomials_.variables(); ++j) {
    offsets += (j < axes_ ? path.moments.leftCols(dimension_).norm() : std::abs(centres_[j])) /
               model.half_widths[j];
    field.shorter_helps = field.shorter_helps || travels_[j] > deviations_[j];
  }
  field.gross += monomials_.order() * offsets * model.coefficients.lpNorm<1>();
}

}  // namespace gaussgap
