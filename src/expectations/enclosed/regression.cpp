#include "expectations/enclosed/field_encloser.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "expectations/enclosed/path.hpp"
#include "expectations/enclosed/regression_majorant.hpp"
#include "gaussian/matrix_bounds.hpp"
#include "numerics/algebra/products.hpp"
#include "numerics/special/chebyshev.hpp"
#include "target/regression/regression.hpp"
#include "target/regression/residual_parts.hpp"

namespace gaussgap {
namespace {

/// Beyond this, two paths of half the length cost less than one.
constexpr int highest_degree = 16;
/// Interpolation at up to 17 of Chebyshev's nodes magnifies their errors by less than this.
constexpr double lebesgue_constant = 2.9;

/// A polynomial in s for each of several quantities, one a row, and bounds on their rounding.
struct Interpolants {
  Matrix powers;
  Vector errors;
};

/// Of the values at Chebyshev's nodes, one node a column.
Interpolants interpolate(const Matrix& values) {
  const int degree = static_cast<int>(values.cols()) - 1;
  if (degree == 0) return {values, Vector::Zero(values.rows())};
  Matrix chebyshev = Matrix::Identity(degree + 1, degree + 1);  // row n has the powers of T_n
  for (int n = 2; n <= degree; ++n) {
    chebyshev.row(n) = -chebyshev.row(n - 2);
    chebyshev.row(n).tail(degree) += 2 * chebyshev.row(n - 1).head(degree);
  }
  const Matrix series = values * Matrix(chebyshev_transform(degree).transpose());
  // Each of the transform's cosines errs by up to 4 pi degree epsilon.
  return {series * chebyshev,
          rounding_of(30 * Index{degree} * (degree + 1)) * values.cwiseAbs().rowwise().maxCoeff() +
              rounding_of(8 * Index{degree}) * Matrix(series.cwiseAbs()) *
                  Vector(chebyshev.cwiseAbs().rowwise().sum())};
}

/// The entrywise rounding of a polynomial's value at a node, and that of the node itself.
template <class Coefficient>
Matrix evaluation_error(const std::vector<Coefficient>& polynomial) {
  Matrix errors = Matrix::Zero(polynomial[0].rows(), polynomial[0].cols());
  for (Index k = 0; k < std::ssize(polynomial); ++k) {
    errors += rounding_of(1 + 8 * k) * polynomial[k].cwiseAbs();
  }
  return errors;
}

/// What the likelihood contributes at one node.
struct Node {
  Vector fit;                 ///< a, and then H
  double fit_error = 0;       ///< in the norm of AffineFit::error at this node
  Matrix parts;               ///< E r r' of the orders that are summed exactly
  double parts_error = 0;     ///< of the root of u' parts u, for any unit u
  double parts_rounding = 0;  ///< of u' parts u itself
  /// For each of this rank's rows, RowExpansions::slope_rest times its weight squared.
  Vector rests;
  Vector rest_errors;
};

/// Collective. Nothing where rounding or overflow leaves the fit unknown.
std::optional<Node> sum_at_node(const Regression& model, const GaussianPath& path, double s,
                                const MovingRows& moving, const Communicator& ranks) {
  const Index size = model.dimension();
  const Matrix covariance = value_at(path.covariance, s);
  const std::optional<Matrix> factor = cholesky(covariance);
  if (!factor) return std::nullopt;
  const FactoredGaussian law{value_at(path.mean, s), *factor};
  const Whitening whitening(law.factor);
  const double blur =
      1.01 * (whitening.blur(law.mean) + whitening.largest_norm(evaluation_error(path.mean)) +
              whitening.gap_to(covariance, evaluation_error(path.covariance)));
  if (!(blur <= most_blur)) return std::nullopt;

  const int order = std::max(moving.order(), 2);
  const Range mine = ranks.share(model.rows());
  const double rounding = model.sum_rounding(ranks);
  // x = Y' A' x to within the defect, and each of a tensor's directions errs by twice the blur.
  const double tensor_rounding = rounding + 2.1 * (order + 2) * blur + 2 * whitening.defect();
  const double cancellation = whitening.largest_norm(law.factor.rowwise().norm());
  Node node{.fit = Vector::Zero(size * (size + 1)),
            .rests = Vector(mine.size()),
            .rest_errors = Vector(mine.size())};
  Eigen::Map<Matrix> fit(node.fit.data(), size, size + 1);
  ResidualParts parts(size, moving.order());
  std::array<double, 2> errors{};  // of the fit and of the tensors
  model.for_rows(law, ranks, [&](const WhitenedRows& block) {
    const Index count = block.spreads.size();
    const Index first = block.first - mine.begin;
    const RowExpansions series = model.loss().expand(block.centres, block.spreads, order);
    const RowErrors of = model.loss().errors(series, block.centres, block.spreads, blur);
    const PointsIn rows = model.design().middleRows(block.first, count);
    const Vector slopes = series.slope - model.responses().segment(block.first, count);
    const auto weights = block.weights.array();
    add_cross_products(rows, Vector(weights * slopes.array()), fit.leftCols(1));
    add_weighted_squares(rows, Vector(weights * series.curvature.col(0).array()),
                         fit.rightCols(size));
    parts.add(block, series);

    const auto spreads = block.spreads.array();
    errors[0] += (weights * moving.lengths().segment(first, count).array() *
                  (of.slope.array() + rounding * slopes.array().abs() +
                   spreads * (of.mean_curvature.array() +
                              rounding * cancellation * series.curvature.col(0).array().abs())))
                     .sum();
    errors[1] +=
        (weights * spreads.square() *
         (of.higher_curvature.array() +
          tensor_rounding * series.curvature.rightCols(order - 1).rowwise().norm().array()))
            .sum();
    const auto narrow =
        moving.spreads().segment(first, count).array() <= model.loss().family().cancelling_spread;
    Eigen::ArrayXd rests =
        narrow.select(series.curvature_rest.array() / (order + 1), series.slope_rest.array());
    Eigen::ArrayXd rest_errors =
        narrow.select(of.curvature_rest.array() / (order + 1), of.slope_rest.array());
    if (moving.order() == 1) {
      const Eigen::ArrayXd sizes = series.curvature.col(1).cwiseAbs();
      rests += sizes.square() / 2;
      rest_errors += of.higher_curvature.array() * (sizes + of.higher_curvature.array());
    }
    node.rests.segment(first, count) = weights.square() * rests;
    node.rest_errors.segment(first, count) =
        weights.square() * (rest_errors + rounding_of(4) * rests.abs());
  });
  ranks.sum_in_place(as_span(node.fit));
  ranks.sum_in_place(errors);
  parts.sum_over(ranks);
  node.fit_error = 1.01 * errors[0];
  if (!std::isfinite(node.fit_error + node.fit.sum())) return std::nullopt;

  const Matrix& inverse = whitening.inverse();
  const Matrix whitened = parts.second_moments();
  node.parts = Matrix(inverse.transpose()) * Matrix(whitened * inverse);
  if (moving.order() > 1) node.parts_error = 1.01 * errors[1] * inverse.norm();
  node.parts_rounding =
      rounding_of(1000 + size * (size + 6)) * whitened.trace() * inverse.squaredNorm();
  return node;
}

/// The sum of w x x' over all rows, for this rank's weights w >= 0. Collective.
class RowGram {
 public:
  RowGram(const Regression& model, const Vector& weights, const Communicator& ranks)
      : sum_(Matrix::Zero(model.dimension(), model.dimension())),
        rounding_(model.sum_rounding(ranks)) {
    const Range mine = ranks.share(model.rows());
    for_blocks(mine, cached_rows, [&](Index first, Index count) {
      add_weighted_squares(model.design().middleRows(first, count),
                           weights.segment(first - mine.begin, count), sum_);
    });
    ranks.sum_in_place(as_span(sum_));
  }

  /// At least the exact sum, as a quadratic form.
  Matrix above() const {
    const auto size = static_cast<double>(sum_.rows());
    return sum_ + Matrix((2 * size * rounding_ * sum_.diagonal()).asDiagonal());
  }
  const Matrix& sum() const { return sum_; }
  double error() const { return rounding_ * sum_.trace(); }

 private:
  Matrix sum_;
  double rounding_;
};

/// At least the largest eigenvalue of factor' gram factor, for a RowGram::above(), which has room
/// for the rounding of these products.
double largest_under(const Matrix& gram, const Matrix& factor) {
  return eigenvalue_range(Matrix(factor.transpose()) * Matrix(gram * factor)).hi;
}

class Field final : public EnclosedField {
 public:
  /// One of which nothing is known.
  explicit Field(Index size) : fit_{{Vector::Zero(size)}, {Matrix::Zero(size, size)}, INFINITY} {}

  const AffineFit& fit() const override { return fit_; }
  void give_up() { fit_.shorter_helps = false; }

  Vector residual_squares(const Slab& slab) const override {
    const Matrix& axes = slab.middle.principal().vectors;
    const Index size = axes.rows();
    if (parts_.empty()) return Vector::Constant(size, INFINITY);
    const double coupling = (1 + slab.stretch) * largest_under(rest_gram_, slab.middle.factor());
    Matrix product(size, size);
    const auto along_axes = [&](const Matrix& form) -> Vector {
      multiply_rows(form, axes, product);
      return product.cwiseProduct(axes).colwise().sum();
    };
    Matrix values(size, std::ssize(parts_));
    for (Index j = 0; j < values.cols(); ++j) {
      values.col(j) = along_axes(parts_[j] + coupling * rests_[j]);
    }
    const Interpolants polynomials = interpolate(values);
    std::vector<Vector> powers;
    for (Index k = 0; k < values.cols(); ++k) powers.emplace_back(polynomials.powers.col(k));
    powers = restricted(powers, slab.from, slab.to);
    Vector squares = powers[0] + 2 * polynomials.errors + along_axes(truncation_);
    for (std::size_t k = 1; k < powers.size(); ++k) squares += powers[k].cwiseAbs();

    const double rounding = parts_rounding_ + coupling * rest_rounding_;
    const auto roots = (values.rowwise().maxCoeff().array().max(0) + rounding).sqrt();
    squares.array() += lebesgue_constant * (rounding + parts_error_ * (2 * roots + parts_error_));
    return squares.unaryExpr([](double square) {
      return std::isnan(square) ? INFINITY : (1 + 1e-12) * square + row_underflow;
    });
  }

  /// Interpolates the likelihood's part, adds the prior's, and bounds the error of both.
  void set_fit(const std::vector<Node>& nodes, const GaussianPath& path, const Prior& prior,
               double truncation, double wobble) {
    const Index size = path.mean[0].size();
    Matrix values(size * (size + 1), std::ssize(nodes));
    double node_error = 0;
    for (Index j = 0; j < values.cols(); ++j) {
      values.col(j) = nodes[j].fit;
      node_error = std::max(node_error, nodes[j].fit_error);
    }
    const Interpolants polynomials = interpolate(values);
    fit_.mean.assign(std::max(nodes.size(), path.mean.size()), Vector::Zero(size));
    fit_.slope.clear();
    for (Index k = 0; k < values.cols(); ++k) {
      fit_.mean[k] = polynomials.powers.col(k).head(size);
      fit_.slope.emplace_back(polynomials.powers.col(k).tail(size * size).reshaped(size, size));
    }
    Vector mean_errors = polynomials.errors.head(size);
    for (std::size_t k = 0; k < path.mean.size(); ++k) {
      const Vector pull =
          prior.precisions().cwiseProduct(k == 0 ? path.mean[k] - prior.means() : path.mean[k]);
      fit_.mean[k] += pull;
      mean_errors += rounding_of(2) * (pull.cwiseAbs() + fit_.mean[k].cwiseAbs());
    }
    fit_.slope[0].diagonal() += prior.precisions();
    const Matrix slope_errors = polynomials.errors.tail(size * size).reshaped(size, size) +
                                rounding_of(1) * fit_.slope[0].cwiseAbs();
    // Sigma(s) is at most this multiple, squared, of Sigma at any other s.
    const double widening = 1.01 * std::sqrt((1 + wobble) / (1 - wobble));
    const Vector sds = path.covariance[0].diagonal().cwiseSqrt();
    fit_.error = truncation + row_underflow +
                 widening * (lebesgue_constant * node_error + mean_errors.norm() +
                             (slope_errors * sds).norm());
    fit_.shorter_helps = truncation > fit_.error / 4;
  }

  /// `rest_truncation` bounds each row's error of interpolation, and `truncation` that of the
  /// parts. Collective.
  void set_residual(const Regression& model, std::vector<Node> nodes, const Vector& rest_truncation,
                    Matrix truncation, const Communicator& ranks) {
    truncation_ = std::move(truncation);
    Vector allowances = Vector::Zero(rest_truncation.size());
    for (const Node& node : nodes) allowances = allowances.cwiseMax(node.rest_errors);
    allowances = lebesgue_constant * allowances + rest_truncation;
    // Any positive weights serve in Schur's bound; each row's typical rest is about the best.
    Vector weights = Vector::Zero(allowances.size());
    for (Node& node : nodes) {
      node.rests += allowances;  // which leaves none negative
      weights += node.rests / static_cast<double>(nodes.size());
    }
    weights = (weights.array() + row_underflow).sqrt();
    rest_gram_ = RowGram(model, weights, ranks).above();
    for (Node& node : nodes) {
      const RowGram rest(model, node.rests.cwiseQuotient(weights), ranks);
      rests_.push_back(rest.sum());
      parts_.push_back(std::move(node.parts));
      rest_rounding_ = std::max(rest_rounding_, 2 * rest.error());
      parts_error_ = std::max(parts_error_, node.parts_error);
      parts_rounding_ = std::max(parts_rounding_, node.parts_rounding);
      if (!std::isfinite(rest.error() + node.parts_error + node.parts_rounding)) {
        parts_error_ = INFINITY;
      }
    }
  }

 private:
  AffineFit fit_;
  // At each node, E r r' is at most parts + lambda_max(Sigma rest_gram) rests.
  std::vector<Matrix> parts_;
  std::vector<Matrix> rests_;
  Matrix rest_gram_;
  Matrix truncation_;
  double parts_error_ = 0;
  double parts_rounding_ = 0;
  double rest_rounding_ = 0;
};

class Encloser final : public FieldEncloser {
 public:
  Encloser(const Regression& model, Communicator ranks) : model_(model), ranks_(std::move(ranks)) {}

  std::unique_ptr<EnclosedField> along(const GaussianPath& path, double slack) const override {
    const Index size = model_.dimension();
    auto field = std::make_unique<Field>(size);
    const std::optional<Matrix> factor = cholesky(path.covariance[0]);
    if (!factor) return field;
    const MovingRows moving(model_, path, {path.mean[0], *factor}, ranks_);
    const bool still = path.mean.size() == 1 && path.covariance.size() == 1;
    const PathMajorant majorant = still ? PathMajorant{} : moving.best_majorant(slack);
    double needed = still ? 0 : majorant.degree_for(majorant.fit, slack / 2);
    if (!(needed <= highest_degree)) return field;
    std::optional<Node> middle = sum_at_node(model_, path, 0, moving, ranks_);
    if (!middle) {
      field->give_up();
      return field;
    }
    if (still) {
      const std::vector<Node> nodes{std::move(*middle)};
      field->set_fit(nodes, path, model_.prior(), 0, 0);
      field->set_residual(model_, nodes, Vector::Zero(moving.spreads().size()),
                          Matrix::Zero(size, size), ranks_);
      return field;
    }

    // Schur's bound holds for complex s too. It covers the parts, and roughly the rests.
    Matrix sizes = RowGram(model_, majorant.rows, ranks_).above();
    sizes *= (1 + majorant.wobble) * (1 + majorant.wobble) * largest_under(sizes, *factor);
    // Where the residual overflows, or nearly does, a shorter path would gain nothing.
    const double residual = std::sqrt(middle->parts.trace());
    if (!ranks_.any(!(middle->rests.array() < 1e200).all())) {
      needed = std::max(needed, majorant.degree_for(sizes.trace(), slack * (residual + slack) / 2));
    }
    if (!(needed <= highest_degree)) return field;

    const int degree = 2 * static_cast<int>(std::ceil(std::max(needed, 1.0) / 2));
    const Vector places = chebyshev_nodes(degree);
    std::vector<Node> nodes;
    for (int j = 0; j <= degree; ++j) {
      std::optional<Node> node =
          2 * j == degree ? middle : sum_at_node(model_, path, places[j], moving, ranks_);
      if (!node) return field;
      nodes.push_back(std::move(*node));
    }
    const double share = majorant.error_share(degree);
    field->set_fit(nodes, path, model_.prior(), share * majorant.fit, majorant.wobble);
    field->set_residual(model_, std::move(nodes), share * majorant.rows.cwiseAbs2(), share * sizes,
                        ranks_);
    return field;
  }

 private:
  const Regression& model_;
  Communicator ranks_;
};

}  // namespace

std::unique_ptr<FieldEncloser> regression_encloser(const Regression& model,
                                                   const Communicator& ranks) {
  return std::make_unique<Encloser>(model, ranks);
}

}  // namespace gaussgap
