// The forms Y are a common normal part plus independent noises. Given the common part, the law of
// their maximum is a product, and the derivatives of its mean are integrals over its level. What is
// left is smooth in the common part, which vanishes for independent or exchangeable forms.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "expectations/estimated/rule_fit.hpp"
#include "expectations/estimated/term_route.hpp"
#include "formula/proof/geometry.hpp"
#include "formula/proof/polynomial.hpp"
#include "gaussian/quadrature/line_integral.hpp"
#include "gaussian/quadrature/quadrature_rules.hpp"
#include "numerics/special/normal.hpp"

namespace gaussgap {
namespace {

/// max(Y + rise, fall - steepness Y), for one form Y.
struct Wedge {
  double rise = 0;
  double fall = -INFINITY;
  double steepness = 1;
};

/// The affine pieces of a maximum, each as its slopes and then its constant.
bool collect_pieces(const formula::Graph& graph, formula::NodeId id, double weight, double offset,
                    Index size, std::vector<Vector>& pieces) {
  const formula::Node& node = graph[id];
  const auto collect = [&](formula::NodeId part, double factor, double shift = 0) {
    return collect_pieces(graph, part, weight * factor, offset + weight * shift, size, pieces);
  };
  if (std::ssize(pieces) > 4 * size) return false;
  if (node.degree_at_most(1)) {
    const proof::Quadratic form(proof::Polynomial::expand(graph, id).value_or(proof::Polynomial()),
                                proof::first_indices(size));
    pieces.emplace_back(size + 1) << weight * form.linear, weight * form.constant + offset;
    return true;
  }
  if (node.op == formula::Op::sum && node.operands.size() == 1) {
    return collect(node.first(), node.operands[0].weight, node.number);
  }
  if (weight < 0) return false;
  if (node.op == formula::Op::abs) return collect(node.first(), 1) && collect(node.first(), -1);
  return node.op == formula::Op::maximum && collect(node.first(), 1) && collect(node.second(), 1);
}

class MaximumRoute final : public TermRoute {
 public:
  MaximumRoute(double weight, Matrix forms, std::vector<Wedge> wedges, double floor)
      : weight_(weight), forms_(std::move(forms)), wedges_(std::move(wedges)), floor_(floor) {
    for (const Wedge& wedge : wedges_) {
      floor_ =
          std::max(floor_, (wedge.fall + wedge.steepness * wedge.rise) / (1 + wedge.steepness));
    }
  }

  std::optional<FieldFit> fit(const Vector& mean, const Matrix& factor,
                              const FitRequest& request) const override {
    // Below this share of the noises' variance, the 2d-point rule serves for the common part.
    constexpr double slight = 3e-3;
    constexpr Index most_sampled_forms = 24;
    const Index size = forms_.rows();
    Matrix covariance = forms_ * factor;
    covariance = covariance * covariance.transpose();
    // Without a floor, a shift of all the forms together changes no gradient.
    const bool shifts = std::isinf(floor_);
    if (shifts) covariance.array() += 100 * covariance.trace();
    const Matrix precision = solve(covariance, Matrix::Identity(size, size));
    Vector noises = precision.diagonal().cwiseSqrt().cwiseInverse();
    noises /= std::sqrt(
        symmetric_eigenvalues(noises.asDiagonal() * precision * noises.asDiagonal()).maxCoeff());
    Matrix common = covariance - Matrix(noises.cwiseAbs2().asDiagonal());
    if (shifts) {
      common = Matrix(common.rowwise() - common.colwise().mean());
      common = Matrix(common.colwise() - common.rowwise().mean());
    }
    const SymmetricEigen modes = symmetric_eigen(common.cwiseQuotient(noises * noises.transpose()));
    const Matrix loadings = noises.asDiagonal() * modes.vectors.rowwise().reverse() *
                            modes.values.reverse().cwiseMax(0.0).cwiseSqrt().asDiagonal();
    const double strength = modes.values.maxCoeff();
    const auto by_rule = [&](const QuadratureRule& rule, double tolerance) {
      return average(place_nodes(rule.nodes, forms_ * mean, loadings), rule.weights, noises, factor,
                     tolerance);
    };
    if (strength < slight) {
      FieldFit fit = by_rule(cubature_rule(size), request.tolerance);
      const double spread = fit.slope.norm() + fit.mean.norm();
      const double error = request.tolerance + strength * strength * static_cast<double>(size);
      fit.fit_error = error * spread;
      fit.residual_error = 2 * error * spread * spread * Matrix::Identity(size, size);
      fit.converged = error < 10 * request.tolerance;
      return fit;
    }
    if (size <= most_integral_dimensions || size > most_sampled_forms) return std::nullopt;
    std::vector<FieldFit> fits;
    // A point here costs and is worth what a hundred plain ones are.
    for (const QuadratureRule& rule : sobol_replicates(size, request.samples / 16, 64)) {
      fits.push_back(by_rule(rule, 1e-5));
    }
    return mean_of_replicates(fits);
  }

 private:
  /// At each level: the densities of the first derivatives of the maximum's mean in the forms'
  /// means, of the squares of its gradient, and of the second derivatives' lower triangle.
  void densities(const Vector& means, const Vector& noises, std::span<const double> levels,
                 MatrixOut values) const {
    const Index size = means.size();
    const Eigen::Map<const Eigen::ArrayXd> level(levels.data(), values.rows());
    Eigen::ArrayXd product = Eigen::ArrayXd::Ones(level.size());
    auto columns = values.array();
    for (Index j = 0, diagonal = 2 * size; j < size; diagonal += ++j + 1) {
      const Wedge& wedge = wedges_[j];
      const double height = std::numbers::inv_sqrtpi / std::numbers::sqrt2 / noises[j];
      const Eigen::ArrayXd high = (level - wedge.rise - means[j]) / noises[j];
      Eigen::ArrayXd mass = high.unaryExpr(&normal_mass_below);
      columns.col(j) = columns.col(size + j) = height * (-0.5 * high.square()).exp();
      columns.col(diagonal) = high * columns.col(j) / noises[j];
      if (std::isfinite(wedge.fall)) {
        const Eigen::ArrayXd low = ((wedge.fall - level) / wedge.steepness - means[j]) / noises[j];
        const Eigen::ArrayXd density = height * (-0.5 * low.square()).exp();
        mass -= low.unaryExpr(&normal_mass_below);
        columns.col(j) -= density;
        columns.col(size + j) += wedge.steepness * density;
        columns.col(diagonal) -= low * density / noises[j];
      }
      // Each mass divides the product again, so it must not vanish.
      mass = mass.max(1e-100);
      product *= mass;
      for (const Index column : {j, size + j, diagonal}) columns.col(column) /= mass;
      for (Index l = 0; l < j; ++l)
        columns.col(diagonal - j + l) = -columns.col(j) * columns.col(l);
    }
    columns.colwise() *= product;
  }

  /// Panels over the levels that the maximum takes. A narrow form acts only near the lowest.
  std::vector<double> level_edges(const Vector& means, const Vector& noises) const {
    constexpr double reach = 6.5;
    double lowest = floor_;
    double highest = floor_;
    double finest = INFINITY;
    for (Index j = 0; j < means.size(); ++j) {
      const Wedge& wedge = wedges_[j];
      const double rising = means[j] + wedge.rise;
      const double falling = wedge.fall - wedge.steepness * means[j];
      const double spread = reach * noises[j];
      lowest = std::max({lowest, rising - spread, falling - wedge.steepness * spread});
      highest = std::max({highest, rising + spread, falling + wedge.steepness * spread});
      finest = std::min(finest, std::min(wedge.steepness, 1.0) * spread);
    }
    std::vector<double> edges{lowest};
    for (double width = finest / 1.5; edges.back() < highest; width *= 1.5) {
      edges.push_back(edges.back() + width);
    }
    return edges;
  }

  FieldFit average(const Matrix& means, const Vector& weights, const Vector& noises,
                   const Matrix& factor, double tolerance) const {
    const Index size = noises.size();
    const Index components = size * (size + 5) / 2;
    Vector own;
    LineIntegral line({components, false, false, false},
                      [&](std::span<const double> levels, const MatrixOut& values) {
                        densities(own, noises, levels, values);
                      });
    IntegralOptions options{tolerance, Vector::Constant(components, tolerance / noises.mean())};
    options.absolute.head(2 * size).setConstant(tolerance);
    Vector sums = Vector::Zero(components);
    for (Index p = 0; p < weights.size(); ++p) {
      own = means.row(p);
      const std::vector<double> edges = level_edges(own, noises);
      if (edges.size() < 2) continue;
      line.run(edges, options, 0.3, 200);
      for (Index c = 0; c < components; ++c) sums[c] += weights[p] * line.value(c);
    }
    Matrix hessian(size, size);
    for (Index j = 0, c = 2 * size; j < size; ++j) {
      for (Index l = 0; l <= j; ++l) hessian(j, l) = hessian(l, j) = sums[c++];
    }
    const Matrix outputs = weight_ * forms_.transpose();
    FieldFit fit;
    fit.mean = outputs * sums.head(size);
    fit.slope = outputs * hessian * forms_ * factor;
    fit.residual = outputs * sums.segment(size, size).asDiagonal() * outputs.transpose() -
                   fit.mean * fit.mean.transpose() - fit.slope * fit.slope.transpose();
    return fit;
  }

  double weight_;
  Matrix forms_;  ///< one a row
  std::vector<Wedge> wedges_;
  double floor_;  ///< the least value of the maximum
};

}  // namespace

std::unique_ptr<const TermRoute> maximum_route(const Formula& potential) {
  const formula::Graph& graph = potential.expressions().graph;
  const Index size = potential.variables();
  const auto [root, weight] = graph.unscaled(potential.expressions().roots.front());
  std::vector<Vector> pieces;
  if (graph[root].op != formula::Op::maximum || !collect_pieces(graph, root, 1, 0, size, pieces)) {
    return nullptr;
  }
  Matrix forms = Matrix::Zero(size, size);
  std::vector<Wedge> wedges;
  double floor = -INFINITY;
  for (const Vector& piece : pieces) {
    const Vector slopes = piece.head(size);
    if (slopes.isZero(0)) {
      floor = std::max(floor, piece[size]);
      continue;
    }
    Index j = 0;
    while (j < std::ssize(wedges) &&
           (forms.row(j).normalized() + slopes.normalized().transpose()).norm() > 1e-14) {
      ++j;
    }
    if (j == size) return nullptr;
    if (j == std::ssize(wedges)) {
      forms.row(j) = slopes;
      wedges.push_back({piece[size]});
    } else if (std::isinf(wedges[j].fall)) {
      wedges[j].fall = piece[size];
      wedges[j].steepness = slopes.norm() / forms.row(j).norm();
    } else {
      return nullptr;
    }
  }
  if (proof::span_of_rows(forms).rows() < size) return nullptr;
  return std::make_unique<MaximumRoute>(weight, std::move(forms), std::move(wedges), floor);
}

}  // namespace gaussgap
