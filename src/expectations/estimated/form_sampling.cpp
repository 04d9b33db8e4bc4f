#include "expectations/estimated/form_sampling.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "expectations/estimated/rule_fit.hpp"
#include "formula/proof/shape.hpp"
#include "formula/proof/summands.hpp"
#include "gaussian/quadrature/quadrature_rules.hpp"

namespace gaussgap {

/// The forms under one law: u_a = E u_a + pull_a z + (z' bend_a z - tr bend_a) / 2.
class FormSampling::Pass {
 public:
  Pass(const FormSampling& sampling, const Vector& mean, const Matrix& factor)
      : sampling_(sampling),
        count_(sampling.forms_.outputs()),
        at_mean_(proof::values_at(sampling.forms_, mean)),
        centres_(at_mean_),
        spreads_(count_),
        pulls_(factor.transpose() *
               proof::values_at(sampling.slopes_, mean).reshaped(mean.size(), count_)) {
    for (Index a = 0; a < count_; ++a) {
      bends_.emplace_back(factor.transpose() * sampling.hessians_[a] * factor);
      centres_[a] += bends_[a].trace() / 2;
      spreads_[a] = std::sqrt(pulls_.col(a).squaredNorm() + bends_[a].squaredNorm() / 2) + 1e-300;
    }
    find_moments();
  }

  /// The mean gradient and Hessian in z.
  FieldFit by_rule(const QuadratureRule& rule) const {
    const Matrix& nodes = rule.nodes;
    Matrix forms(nodes.rows(), count_);
    std::vector<Matrix> slopes;
    for (Index a = 0; a < count_; ++a) {
      Matrix& slope = slopes.emplace_back(nodes * bends_[a]);
      forms.col(a) = nodes * pulls_.col(a) + 0.5 * slope.cwiseProduct(nodes).rowwise().sum();
      forms.col(a).array() += at_mean_[a];
      slope.rowwise() += pulls_.col(a).transpose();
    }
    Matrix first(nodes.rows(), count_);
    Matrix second(nodes.rows(), count_ * count_);
    sampling_.first_.evaluate(forms, first);
    sampling_.second_.evaluate(forms, second);
    const Vector means = first.transpose() * matching_weights(forms, rule.weights);

    FieldFit fit;
    fit.mean = pulls_ * means;
    fit.slope.setZero(nodes.cols(), nodes.cols());
    for (Index a = 0; a < count_; ++a) {
      fit.mean += bends_[a] * (nodes.transpose() * first.col(a).cwiseProduct(rule.weights));
      Matrix mixed = Matrix::Zero(nodes.rows(), nodes.cols());
      for (Index b = 0; b < count_; ++b) {
        mixed += second.col(a * count_ + b).cwiseProduct(rule.weights).asDiagonal() * slopes[b];
      }
      fit.slope += means[a] * bends_[a] + slopes[a].transpose() * mixed;
    }
    return fit;
  }

 private:
  /// A product of standardised forms, in which -1 stands for no factor, and its mean.
  struct Moment {
    std::array<Index, 3> forms;
    double mean;
  };

  void find_moments() {
    const auto between = [&](Index a, Index b, Index c) {
      return pulls_.col(a).dot(bends_[b] * pulls_.col(c));
    };
    moments_.push_back({{-1, -1, -1}, 1});
    for (Index a = 0; a < count_; ++a) {
      moments_.push_back({{a, -1, -1}, 0});
      for (Index b = 0; b <= a; ++b) {
        const Matrix product = bends_[a] * bends_[b];
        const double spread = spreads_[a] * spreads_[b];
        moments_.push_back(
            {{a, b, -1}, (pulls_.col(a).dot(pulls_.col(b)) + product.trace() / 2) / spread});
        for (Index c = 0; c <= b; ++c) {
          const double cumulant = product.cwiseProduct(bends_[c]).sum() + between(a, b, c) +
                                  between(b, c, a) + between(c, a, b);
          moments_.push_back({{a, b, c}, cumulant / (spread * spreads_[c])});
        }
      }
    }
  }

  /// The weights nearest to the rule's that give those moments.
  Vector matching_weights(const Matrix& forms, const Vector& weights) const {
    const Matrix standard =
        (forms.rowwise() - centres_.transpose()) * spreads_.cwiseInverse().asDiagonal();
    Matrix products = Matrix::Ones(forms.rows(), std::ssize(moments_));
    Vector misses(products.cols());
    for (Index k = 0; k < products.cols(); ++k) {
      for (const Index a : moments_[k].forms) {
        if (a >= 0) products.col(k).array() *= standard.col(a).array();
      }
      misses[k] = moments_[k].mean - weights.dot(products.col(k));
    }
    // The forms may depend on one another.
    Matrix gram = products.transpose() * products;
    gram.diagonal().array() += 1e-10 * gram(0, 0);
    return weights + products * solve(gram, misses);
  }

  const FormSampling& sampling_;
  Index count_;
  Vector at_mean_, centres_, spreads_;
  Matrix pulls_;  ///< one a column
  std::vector<Matrix> bends_;
  std::vector<Moment> moments_;
};

FormSampling::FormSampling(Formula forms, const Formula& outer)
    : forms_(std::move(forms)),
      slopes_(forms_.jacobian(forms_.variables())),
      first_(outer.jacobian(outer.variables())),
      second_(first_.jacobian(outer.variables())) {
  const Index size = forms_.variables();
  const Vector entries = proof::values_at(slopes_.jacobian(size), Vector::Zero(size));
  for (Index a = 0; a < forms_.outputs(); ++a) {
    hessians_.emplace_back(entries.segment(a * size * size, size * size).reshaped(size, size));
  }
}

std::optional<FormSampling> FormSampling::find(const Formula& potential) {
  // Each form costs as much as a plain sample, and their moments number a sixth of the cube.
  constexpr std::size_t most_forms = 4;
  constexpr Index most_variables = 200;
  if (potential.variables() > most_variables) return std::nullopt;
  formula::Expressions forms = potential.expressions();
  const formula::NodeId root = forms.roots.front();
  forms.roots = proof::polynomial_leaves(forms.graph, root, 2);
  if (forms.roots.size() > most_forms) return std::nullopt;
  formula::Expressions outer{{}, {}, static_cast<int>(forms.roots.size())};
  outer.roots = {
      proof::with_leaves_replaced(forms.graph, root, 2, outer.graph, [&](formula::NodeId leaf) {
        const auto place = std::ranges::find(forms.roots, leaf) - forms.roots.begin();
        return outer.graph.variable(static_cast<int>(place));
      })};
  return FormSampling(Formula(std::move(forms)), Formula(std::move(outer)));
}

void FormSampling::improve(FieldFit& fit, const Vector& mean, const Matrix& factor,
                           const FitRequest& request) const {
  const Pass pass(*this, mean, factor);
  const Matrix to_x = solve(factor.transpose(), Matrix::Identity(mean.size(), mean.size()));
  std::vector<FieldFit> fits;
  for (const QuadratureRule& rule : sobol_replicates(mean.size(), request.samples)) {
    FieldFit& replicate = fits.emplace_back(pass.by_rule(rule));
    replicate.mean = to_x * replicate.mean;
    replicate.slope = to_x * replicate.slope;
  }
  fit.take_affine_part_if_better(mean_of_replicates(fits));
}

}  // namespace gaussgap
