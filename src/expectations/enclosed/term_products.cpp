#include "expectations/enclosed/term_products.hpp"

#include "expectations/enclosed/path.hpp"
#include "expectations/estimated/term_sum.hpp"

namespace gaussgap {
namespace {

/// The share of the mean square that its variation over a slab may add before the slab is halved.
constexpr double most_variation = 0.04;
constexpr int most_slab_halvings = 5;
/// Orders whose correlation is weaker than this are only bounded.
constexpr double least_correlation = 1e-4;

/// Steps E h_a(y) h_b(y') from the Hermite products of order n - 1 to those of order n, where
/// E y y' is `correlation`.
Matrix raised_kernel(const Matrix& lower, const Eigen::Ref<const Matrix>& correlation,
                     const Monomials& first, const Monomials& second, int n) {
  Matrix kernel =
      Matrix::Zero(first.below(n + 1) - first.below(n), second.below(n + 1) - second.below(n));
  for (int a = 0; a < lower.rows(); ++a) {
    const int from = first.below(n - 1) + a;
    for (int i = first.variables() - 1; i >= 0; --i) {
      const int row = first.product(from, Monomials::of_variable(i));
      for (int b = 0; b < lower.cols(); ++b) {
        for (int j = 0; j < second.variables(); ++j) {
          const int column = second.product(second.below(n - 1) + b, Monomials::of_variable(j));
          kernel(row - first.below(n), column - second.below(n)) +=
              correlation(i, j) * lower(a, b) *
              std::sqrt(double(second.powers(column)[j]) / first.powers(row)[i]);
        }
      }
      // Each product is reached once, by raising the last variable that it has.
      if (first.powers(from)[i] > 0) break;
    }
  }
  return kernel;
}

}  // namespace

/// One interval of s.
class TermProducts::Pass {
 public:
  Pass(const TermProducts& owner, double from, double to) : owner_(owner) {
    const double middle = (from + to) / 2;
    const double half = (to - from) / 2;
    correlations_ = owner.covariance_.back();
    Matrix slope = Matrix::Zero(correlations_.rows(), correlations_.cols());
    for (auto n = owner.covariance_.size() - 1; n-- > 0;) {
      slope = middle * slope + correlations_;
      correlations_ = middle * correlations_ + owner.covariance_[n];
    }
    changes_ = half * slope.cwiseAbs() + half * half / 2 * owner.bend_ + owner.rounding_;
    for (std::size_t k = 0; k < owner.groups_.size(); ++k) {
      const Matrix& unfactor =
          expansions_.emplace_back(owner.groups_[k].model->expansion(from, to)).unfactor;
      transform(correlations_, unfactor, owner.coordinates_[k]);
      transform(changes_, unfactor.cwiseAbs(), owner.coordinates_[k]);
    }
    const auto count = std::ssize(owner.groups_);
    products.setZero(owner.outputs_.back(), owner.outputs_.back());
    variation.setZero(count, count);
    left_out.setZero(count, count);
    for (Index l = 0; l < count; ++l) {
      for (Index k = l + 1; k < count; ++k) add_pair(k, l);
    }
  }

  /// Twice E r_k r_l' below the diagonal, and group by group what that may miss.
  Matrix products;
  Matrix variation;
  Matrix left_out;

 private:
  static void transform(Matrix& symmetric, const Matrix& block, Index first) {
    if (block.size() == 1) {
      symmetric.row(first) *= block(0, 0);
      symmetric.col(first) *= block(0, 0);
      return;
    }
    symmetric.middleRows(first, block.rows()) = block * symmetric.middleRows(first, block.rows());
    symmetric.middleCols(first, block.rows()) *= block.transpose();
  }

  /// At least the operator norm.
  static double strength_of(const Eigen::Ref<const Matrix>& block) {
    if (block.size() == 1) return std::abs(block(0, 0));
    return std::min(block.norm(), std::sqrt(block.cwiseAbs().rowwise().sum().maxCoeff() *
                                            block.cwiseAbs().colwise().sum().maxCoeff()));
  }

  void add_pair(Index k, Index l) {
    const TermExpansion& first = expansions_[k];
    const TermExpansion& second = expansions_[l];
    const auto block = [&](const Matrix& matrix) {
      return matrix.block(owner_.coordinates_[k], owner_.coordinates_[l], first.unfactor.rows(),
                          second.unfactor.rows());
    };
    const double known = strength_of(block(correlations_));
    const double shrink =
        std::max(1 - first.frame_error, 0.0) * std::max(1 - second.frame_error, 0.0);
    const double change =
        std::fmin((known + strength_of(block(changes_))) / shrink - known, 1 + known);
    const double most = std::min(known + change, 1.0);
    const auto highest = std::min(first.norms.size(), second.norms.size()) - 1;

    const Monomials& first_basis = owner_.groups_[k].model->hermite_basis();
    const Monomials& second_basis = owner_.groups_[l].model->hermite_basis();
    auto sum = products.block(owner_.outputs_[k], owner_.outputs_[l], first.coefficients.cols(),
                              second.coefficients.cols());
    const bool scalar = sum.size() == 1 && block(correlations_).size() == 1;
    Matrix kernel;
    if (!scalar) kernel = block(correlations_);
    double signed_power = block(correlations_)(0, 0);
    double power = most;
    double known_power = known;
    double moved_power = known + change;
    double missed = 0;
    int n = 1;
    while (n < highest && power * most > least_correlation) {
      ++n;
      if (scalar) {
        signed_power *= block(correlations_)(0, 0);
        sum(0, 0) += 2 * signed_power * first.coefficients(n, 0) * second.coefficients(n, 0);
      } else {
        kernel = raised_kernel(kernel, block(correlations_), first_basis, second_basis, n);
        sum += 2 * first.coefficients.middleRows(first_basis.below(n), kernel.rows()).transpose() *
               kernel * second.coefficients.middleRows(second_basis.below(n), kernel.cols());
      }
      power *= most;
      known_power *= known;
      moved_power *= known + change;
      const double both = first.norms[n] * second.norms[n];
      missed += (moved_power - known_power + 1e-12 * moved_power) * both +
                power * (first.errors[n] * (second.norms[n] + second.errors[n]) +
                         first.norms[n] * second.errors[n]);
    }
    variation(k, l) = 2 * missed;
    left_out(k, l) = 2 * power * most * first.tails[n] * second.tails[n];
  }

  const TermProducts& owner_;
  std::vector<TermExpansion> expansions_;
  Matrix correlations_;
  Matrix changes_;
};

TermProducts::TermProducts(std::vector<ModelledGroup> groups, const GaussianPath& path)
    : groups_(std::move(groups)) {
  for (const auto& [group, model] : groups_) {
    coordinates_.push_back(coordinates_.back() + group->basis.rows());
    outputs_.push_back(outputs_.back() + group->outputs.cols());
  }
  const Index size = path.mean[0].size();
  Matrix whitener(coordinates_.back(), size);
  all_outputs_.resize(outputs_.back(), size);
  for (std::size_t k = 0; k < groups_.size(); ++k) {
    const auto& [group, model] = groups_[k];
    whitener.middleRows(coordinates_[k], group->basis.rows()) = model->whitener();
    all_outputs_.middleRows(outputs_[k], group->outputs.cols()) = group->outputs.transpose();
  }
  if (groups_.size() < 2) return;
  bend_.setZero(whitener.rows(), whitener.rows());
  for (const Matrix& coefficient : path.covariance) {
    const auto power = static_cast<double>(covariance_.size());
    covariance_.emplace_back(whitener * coefficient * whitener.transpose());
    bend_ += power * (power - 1) * covariance_.back().cwiseAbs();
  }
  const Vector gross = whitener.cwiseAbs() * widest_deviations(path);
  rounding_ = sum_rounding(size) * gross * gross.transpose();
}

Vector TermProducts::residual_squares(const Matrix& axes, double from, double to) const {
  return bisected_squares(all_outputs_ * axes, from, to, 0) * (1 + sum_rounding(axes.rows()));
}

Vector TermProducts::bisected_squares(const Matrix& directions, double from, double to,
                                      int halvings) const {
  Vector squares = Vector::Zero(directions.cols());
  Matrix reach(std::ssize(groups_), directions.cols());
  for (Index k = 0; k < reach.rows(); ++k) {
    const Matrix own = directions.middleRows(outputs_[k], outputs_[k + 1] - outputs_[k]);
    squares += groups_[k].model->residual_squares(own, from, to);
    reach.row(k) = own.colwise().norm();
  }
  if (groups_.size() < 2) return squares;

  const Pass pass(*this, from, to);
  squares += quadratic_forms(pass.products, directions);
  const Matrix overlaps = reach * reach.transpose();
  const double variation = pass.variation.cwiseProduct(overlaps).sum();
  const double left_out = pass.left_out.cwiseProduct(overlaps).sum();
  const double excess = variation / (most_variation * (std::abs(squares.sum()) + left_out));
  squares = (squares + quadratic_forms(pass.variation + pass.left_out, reach)).cwiseMax(0.0);
  if (!(excess > 1.3) || halvings == most_slab_halvings || from == to) return squares;

  // Part of the variation is the error of the models, which no halving lowers.
  const double middle = (from + to) / 2;
  const Vector early = bisected_squares(directions, from, middle, most_slab_halvings);
  if (early.sum() > (1 - most_variation / 2) * squares.sum()) return squares;
  const bool enough = excess < 2.6;
  return (enough ? early : bisected_squares(directions, from, middle, halvings + 1))
      .cwiseMax(
          bisected_squares(directions, middle, to, enough ? most_slab_halvings : halvings + 1));
}

}  // namespace gaussgap
