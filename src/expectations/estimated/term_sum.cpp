#include "expectations/estimated/term_sum.hpp"

#include <algorithm>
#include <cmath>

#include "gaussian/hermite_basis.hpp"
#include "gaussian/quadrature/quadrature_rules.hpp"
#include "numerics/algebra/blas.hpp"

namespace gaussgap {
namespace {

bool is_quadratic(const PotentialTerm& term) { return term.part->regularity().is_affine(); }

std::vector<PotentialTerm> without_quadratics(std::vector<PotentialTerm> terms) {
  std::erase_if(terms, is_quadratic);
  return terms;
}

/// The highest Hermite order whose tensors are still small.
int affordable_hermite_order(Index dimension, const Regularity& regularity) {
  if (regularity.degree && std::pow(dimension, *regularity.degree) <= 1000) {
    return *regularity.degree;
  }
  if (dimension == 1) return 24;
  return dimension == 2 ? 6 : dimension == 3 ? 4 : dimension <= 6 ? 2 : 1;
}

/// Applies `map` to every index of a tensor, whose columns are outputs; returns it transposed.
Matrix map_tensor(Matrix tensor, const Matrix& map, int order) {
  const Index outputs = tensor.cols();
  for (int i = 0; i < order; ++i) {
    const Eigen::Map<const Matrix> leading(tensor.data(), map.cols(), tensor.size() / map.cols());
    tensor = Matrix((map * leading).transpose());
  }
  return Eigen::Map<const Matrix>(tensor.data(), outputs, tensor.size() / outputs);
}

}  // namespace

/// A group's residual, order by order.
struct TermSum::ResidualExpansion {
  FieldFit fit;
  std::vector<Matrix> tensors;  ///< by order, from 2
  std::vector<double> tails;    ///< by order, from 1: the norm of all beyond it

  ResidualExpansion(FieldFit field_fit, int order, bool complete)
      : fit(std::move(field_fit)), tensors(order + 1), tails(order + 1) {
    const HermiteBasis& basis = HermiteBasis::get(fit.mean.size(), order);
    double left = fit.residual.trace() + fit.residual_error.trace();
    left += 2 * std::sqrt(std::max(left, 0.0)) * fit.hermite_error;
    for (int n = 1; n <= order; ++n) {
      if (n > 1) tensors[n] = basis.tensor(fit.hermite, n);
      left -= tensors[n].squaredNorm();
      tails[n] = std::sqrt(std::max(left, 0.0));
    }
    if (complete) tails[order] = 0;
  }

  int order() const { return static_cast<int>(tails.size()) - 1; }
};

/// One evaluation.
class TermSum::Pass {
 public:
  Pass(const TermSum& sum, const Gaussian& law, const ExpectationRequest& request, double time)
      : sum_(sum),
        law_(law),
        request_(request),
        time_(time),
        covariances_(sum.bases_ * law.covariance()) {}

  Result run() {
    add_quadratics();
    if (sum_.closed_) {
      closed_.emplace(*sum_.closed_, law_);
      result_.expectations.mean += closed_->mean;
      result_.expectations.slope += closed_->slope;
    }
    for (const Group& group : sum_.groups_) {
      const Gaussian marginal(group.basis() * law_.mean(),
                              rows_of(covariances_, group) * group.basis().transpose());
      factors_.push_back(smooth_factor(marginal));
    }
    if (request_.residual) find_correlations();
    for (std::size_t k = 0; k < factors_.size(); ++k) add_group(sum_.groups_[k], factors_[k]);
    if (request_.residual) add_residuals();
    return std::move(result_);
  }

 private:
  /// Along each principal axis.
  struct Residual {
    Vector squares;
    Vector overestimates;  ///< which bound what the squares leave out
    Vector errors;
  };

  static Matrix rows_of(const Matrix& matrix, const Group& group) {
    return matrix.middleRows(group.first_row, group.size());
  }

  void add_quadratics() {
    Expectations& total = result_.expectations;
    total.slope = sum_.quadratic_hessian_;
    total.mean.setZero(law_.dimension());
    for (const PotentialTerm& term : sum_.quadratics_) {
      const Matrix point = (term.projection * law_.mean()).transpose();
      Matrix gradient(1, point.cols());
      term.part->gradient(point, gradient);
      total.mean += (gradient * term.projection).transpose();
    }
  }

  /// Between the whitened coordinates of different groups.
  void find_correlations() {
    Matrix whitened = sum_.bases_.transpose();
    for (std::size_t k = 0; k < factors_.size(); ++k) {
      const Group& group = sum_.groups_[k];
      whitened.middleCols(group.first_row, group.size()) =
          solve(factors_[k], group.basis()).transpose();
    }
    correlations_ = cross_product(whitened, matrix_product(law_.covariance(), whitened));
    for (const Group& group : sum_.groups_) {
      correlations_.block(group.first_row, group.first_row, group.size(), group.size()).setZero();
    }
  }

  /// The product of two parts of order n falls like the n-th power of their correlation.
  int hermite_order(const Group& group) const {
    if (!request_.residual) return 1;
    if (closed_ && group.size() == 1) return affordable_hermite_order(1, group.regularity());
    int order = 1;
    for (const Group& other : sum_.groups_) {
      const double strength = correlation(group, other);
      const int shared = std::min(affordable_hermite_order(group.size(), group.regularity()),
                                  affordable_hermite_order(other.size(), other.regularity()));
      while (order < shared && std::pow(strength, order + 1) > request_.tolerance) ++order;
    }
    return order;
  }

  /// At least the largest correlation between a direction of each.
  double correlation(const Group& first, const Group& second) const {
    return std::min(
        1.0,
        correlations_.block(first.first_row, second.first_row, first.size(), second.size()).norm());
  }

  void add_group(const Group& group, const Matrix& factor) {
    Expectations& total = result_.expectations;
    FitRequest request{request_.tolerance, request_.residual, request_.samples,
                       hermite_order(group)};
    // On a line a term is held to its own size, which costs little and lets the far tail of a
    // narrow bump lead the quadrature to it.
    if (group.size() > 1 && !group.regularity().degree) {
      const Matrix slope = group.outputs() * total.slope;
      request.other_spreads =
          quadratic_forms(law_.covariance(), slope.transpose()).cwiseAbs().cwiseSqrt();
    }
    FieldFit fit = fit_group(group, factor, request);
    const Matrix mapped = unwhitened(fit.slope, factor) * group.basis();
    for (Index i = 0; i < group.size(); ++i) {
      for (Index j = 0; j < law_.dimension(); ++j) {
        if (group.outputs()(i, j) == 0) continue;
        total.mean[j] += group.outputs()(i, j) * fit.mean[i];
        total.slope.row(j) += group.outputs()(i, j) * mapped.row(i);
      }
    }
    total.fit_error += fit.fit_error;
    total.statistical = total.statistical || fit.statistical;
    total.converged = total.converged && fit.converged;
    if (!request_.residual) return;
    const int order = fit.hermite.size() > 0 ? request.hermite_order : 1;
    expansions_.emplace_back(std::move(fit), order, group.regularity().degree == order);
  }

  FieldFit fit_group(const Group& group, const Matrix& factor, const FitRequest& request) {
    const Vector mean = group.basis() * law_.mean();
    result_.narrow = result_.narrow || (request.residual && group.is_narrow(mean, factor, time_));
    try {
      return group.fit(mean, factor, time_, request);
    } catch (const NonFiniteField& error) {
      throw NonFiniteField(error.is_gradient,
                           law_.mean() + group.basis().transpose() * (error.point - mean));
    }
  }

  void add_residuals() {
    const Index rows = sum_.bases_.rows();
    const auto count = static_cast<Index>(expansions_.size());
    const Matrix axes = sum_.outputs_ * law_.principal().vectors;
    Matrix products = Matrix::Zero(rows, rows);
    Matrix errors = Matrix::Zero(count, count);
    Matrix left_out = Matrix::Zero(count, count);
    Matrix reach(count, law_.dimension());  // of each group along each principal axis
    Vector own_errors = Vector::Zero(law_.dimension());
    for (Index k = 0; k < count; ++k) {
      const Group& group = sum_.groups_[k];
      const ResidualExpansion& own = expansions_[k];
      const Matrix own_axes = rows_of(axes, group);
      products.block(group.first_row, group.first_row, group.size(), group.size()) =
          own.fit.residual;
      own_errors += quadratic_forms(own.fit.residual_error, own_axes.cwiseAbs());
      reach.row(k) = own_axes.colwise().norm();
      for (Index l = 0; l < k; ++l) {
        const ResidualExpansion& other = expansions_[l];
        const double strength = correlation(group, sum_.groups_[l]);
        if (strength == 0) continue;
        const int order = std::min(own.order(), other.order());
        add_products(k, l, order, products);
        left_out(k, l) = 2 * std::pow(strength, order + 1) * own.tails[order] * other.tails[order];
        errors(k, l) =
            2 * strength * strength *
            (own.fit.hermite_error * other.tails[1] + other.fit.hermite_error * own.tails[1]);
      }
    }
    Residual total{quadratic_forms(products, axes), quadratic_forms(left_out, reach),
                   own_errors + quadratic_forms(errors, reach)};
    if (closed_) add_closed_residual(axes, reach, total);
    result_.overestimate = total.overestimates.sum();
    set_residual(result_.expectations, total.squares + total.overestimates, total.errors);
  }

  /// Its product with a ridge comes from their Hermite coefficients, and any other is bounded.
  void add_closed_residual(const Matrix& axes, const Matrix& reach, Residual& total) const {
    // Those of exp(r Z) are r^n / sqrt(n!), which is past its peak by then for r up to 7.
    constexpr int whole_order = 100;
    const auto [squares, rounding] = closed_->residual_squares();
    const Vector sizes = (squares + rounding).cwiseMax(0).cwiseSqrt();
    total.squares += squares;
    total.errors += rounding;
    for (Index k = 0; k < reach.rows(); ++k) {
      const Group& group = sum_.groups_[k];
      const ResidualExpansion& own = expansions_[k];
      const int order = group.size() == 1 ? own.order() : 1;
      Vector beyond = sizes;
      if (order > 1) {
        const Vector covariances = covariances_.row(group.first_row) / factors_[k](0, 0);
        const Matrix series = cross_product(
            law_.principal().vectors, closed_->hermite_coefficients(covariances, whole_order));
        for (int n = 2; n <= order; ++n) {
          total.squares += 2 * own.tensors[n](0, 0) *
                           series.col(n).cwiseProduct(axes.row(group.first_row).transpose());
        }
        if (series.col(whole_order).norm() <= 1e-6 * series.col(order).norm()) {
          beyond = series.rightCols(whole_order - order).rowwise().norm();
        }
        total.errors += 2 * own.fit.hermite_error * sizes.cwiseProduct(reach.row(k).transpose());
      }
      total.overestimates += 2 * own.tails[order] * beyond.cwiseProduct(reach.row(k).transpose());
    }
  }

  /// Twice E r_k r_l' up to `order`, by Mehler's formula.
  void add_products(Index k, Index l, int order, Matrix& products) const {
    const Group& first = sum_.groups_[k];
    const Group& second = sum_.groups_[l];
    if (first.size() == 1 && second.size() == 1) {
      const double strength = correlations_(first.first_row, second.first_row);
      double sum = 0;
      for (int n = order; n >= 2; --n) {
        sum = strength * sum + expansions_[k].tensors[n](0, 0) * expansions_[l].tensors[n](0, 0);
      }
      products(first.first_row, second.first_row) = 2 * strength * strength * sum;
      return;
    }
    const Matrix map =
        correlations_.block(first.first_row, second.first_row, first.size(), second.size());
    for (int n = 2; n <= order; ++n) {
      const Matrix product =
          map_tensor(expansions_[l].tensors[n], map, n) * expansions_[k].tensors[n];
      products.block(first.first_row, second.first_row, first.size(), second.size()) +=
          2 * product.transpose();
    }
  }

  const TermSum& sum_;
  const Gaussian& law_;
  const ExpectationRequest& request_;
  double time_;
  Matrix covariances_;  ///< of the groups' coordinates with x
  std::vector<Matrix> factors_;
  Matrix correlations_;
  std::vector<ResidualExpansion> expansions_;
  std::optional<ExponentialPolynomial::Fit> closed_;
  Result result_;
};

TermSum::TermSum(const std::vector<PotentialTerm>& terms, Index dimension,
                 std::optional<ExponentialPolynomial> closed)
    : TermSum(groups_of_potential(without_quadratics(terms)), dimension) {
  closed_ = std::move(closed);
  for (const PotentialTerm& term : terms) {
    if (!is_quadratic(term)) continue;
    const Index size = term.projection.rows();
    Matrix hessian(1, size * size);
    term.part->hessian(Matrix::Zero(1, size), hessian);
    hessian.resize(size, size);
    quadratic_hessian_ += term.projection.transpose() * hessian * term.projection;
    quadratics_.push_back(term);
  }
}

TermSum::TermSum(std::vector<SubspaceTerms> groups, Index dimension)
    : quadratic_hessian_(Matrix::Zero(dimension, dimension)) {
  std::stable_partition(groups.begin(), groups.end(), [](const SubspaceTerms& group) {
    return group.regularity().degree.has_value();
  });
  Index rows = 0;
  for (SubspaceTerms& group : groups) {
    groups_.push_back({std::move(group), rows});
    rows += groups_.back().size();
  }
  bases_.resize(rows, dimension);
  outputs_.resize(rows, dimension);
  for (const Group& group : groups_) {
    bases_.middleRows(group.first_row, group.size()) = group.basis();
    outputs_.middleRows(group.first_row, group.size()) = group.outputs();
  }
}

TermSum::Result TermSum::operator()(const Gaussian& law, const ExpectationRequest& request,
                                    double time) const {
  return Pass(*this, law, request, time).run();
}

void set_residual(Expectations& expectations, const Vector& squares, const Vector& errors) {
  expectations.residual_squares = squares.cwiseMax(0.0);
  const Vector& kept = expectations.residual_squares;
  expectations.residual_error = ((kept + errors).cwiseSqrt() - kept.cwiseSqrt()).norm();
}

Vector quadratic_forms(const Matrix& matrix, const Matrix& directions) {
  const Matrix mapped = matrix_product(matrix, directions);
  return mapped.cwiseProduct(directions).colwise().sum().transpose();
}

}  // namespace gaussgap
