#include "gaussian/quadrature/quadrature_rules.hpp"

#include <cmath>
#include <map>
#include <numbers>
#include <utility>

#include "base/errors.hpp"
#include "numerics/algebra/products.hpp"
#include "numerics/simd/vector_math.hpp"
#include "numerics/special/binomial.hpp"

namespace gaussgap {
namespace {

using RuleCache = std::map<std::pair<int, Index>, QuadratureRule>;

/// The orthonormal Hermite polynomials of degrees `order` and `order` - 1.
std::pair<double, double> last_hermite_pair(int order, double z) {
  double previous = 0;
  double current = 1;
  double root = 0;
  for (int n = 1; n <= order; ++n) {
    const double next_root = std::sqrt(n);
    previous = std::exchange(current, (z * current - root * previous) / next_root);
    root = next_root;
  }
  return {current, previous};
}

QuadratureRule make_line_rule(int order) {
  if (order < 1 || order > highest_gauss_hermite_order) {
    throw ComputeError("there is no Gauss-Hermite rule of order {}", order);
  }
  QuadratureRule rule{Matrix::Zero(order, 1), Vector(order)};
  // Roots lie more than four strides apart, so each sign change brackets one closely.
  const double stride = 0.25 * std::numbers::pi / std::sqrt(order + 0.5);
  double left = 0.5 * stride;
  for (int i = (order + 1) / 2; i < order; ++i) {
    const bool sign = last_hermite_pair(order, left).first > 0;
    while ((last_hermite_pair(order, left + stride).first > 0) == sign) left += stride;
    double z = left + 0.5 * stride;
    for (int iteration = 0; iteration < 8; ++iteration) {
      const auto [value, lower] = last_hermite_pair(order, z);
      z -= value / (std::sqrt(order) * lower);
    }
    rule.nodes(i, 0) = z;
    rule.nodes(order - 1 - i, 0) = -z;
    left += stride;
  }
  for (int i = 0; i < order; ++i) {
    rule.weights[i] = std::pow(last_hermite_pair(order, rule.nodes(i, 0)).second, -2);
  }
  rule.weights /= rule.weights.sum();
  return rule;
}

/// The nodes of the product rule that lie within `radius`.
QuadratureRule make_product_rule(int order, Index dimension, double radius) {
  const QuadratureRule& line = gauss_hermite(order);
  QuadratureRule rule{Matrix(1, 0), Vector::Ones(1)};
  for (Index axis = 0; axis < dimension; ++axis) {
    std::vector<std::pair<Index, int>> kept;
    for (Index p = 0; p < rule.weights.size(); ++p) {
      const double room = radius * radius - rule.nodes.row(p).squaredNorm();
      for (int i = 0; i < order; ++i) {
        if (line.nodes(i, 0) * line.nodes(i, 0) <= room) kept.emplace_back(p, i);
      }
    }
    const auto count = static_cast<Index>(kept.size());
    QuadratureRule wider{Matrix(count, axis + 1), Vector(count)};
    for (Index q = 0; q < count; ++q) {
      const auto [p, i] = kept[q];
      wider.nodes.row(q).head(axis) = rule.nodes.row(p);
      wider.nodes(q, axis) = line.nodes(i, 0);
      wider.weights[q] = rule.weights[p] * line.weights[i];
    }
    rule = std::move(wider);
  }
  return rule;
}

/// Sums Smolyak's signed product rules, merging the nodes that they share.
class SmolyakSum {
 public:
  SmolyakSum(int level, Index dimension) : dimension_(dimension) { add(0, level - 1, 1); }

  QuadratureRule rule() const {
    const auto count = static_cast<Index>(weights_.size());
    QuadratureRule rule{Matrix::Zero(count, dimension_), Vector(count)};
    Index row = 0;
    for (const auto& [node, weight] : weights_) {
      for (const auto& [axis, z] : node) rule.nodes(row, axis) = z;
      rule.weights[row++] = static_cast<double>(weight);
    }
    return rule;
  }

 private:
  using SparseNode = std::vector<std::pair<Index, double>>;

  /// Adds the product rule under construction, and all that raise the order of later axes by at
  /// most `spare` in all.
  void add(Index first_axis, int spare, double weight) {
    if (spare < dimension_) {
      weights_[node_] += (spare % 2 == 0 ? weight : -weight) * binomial(dimension_ - 1, spare);
    }
    for (Index axis = first_axis; axis < dimension_; ++axis) {
      for (int raise = 1; raise <= spare; ++raise) {
        const QuadratureRule& line = gauss_hermite(raise + 1);
        for (int i = 0; i <= raise; ++i) {
          const double z = line.nodes(i, 0);
          if (z != 0) node_.emplace_back(axis, z);
          add(axis + 1, spare - raise, weight * line.weights[i]);
          if (z != 0) node_.pop_back();
        }
      }
    }
  }

  Index dimension_;
  SparseNode node_;
  std::map<SparseNode, long double> weights_;  ///< sums of thousands of terms that cancel
};

GAUSSGAP_VECTORISED void add_affine(const double* values, double slope, double offset, Index count,
                                    double* sums) {
#pragma omp simd
  for (Index p = 0; p < count; ++p) sums[p] += offset + slope * values[p];
}

template <class Make>
const QuadratureRule& cached_rule(RuleCache& cache, int order, Index dimension, Make make) {
  const auto found = cache.find({order, dimension});
  if (found != cache.end()) return found->second;
  return cache.emplace(std::pair(order, dimension), make()).first->second;
}

}  // namespace

const QuadratureRule& gauss_hermite(int order, Index dimension) {
  thread_local RuleCache cache;
  return cached_rule(cache, order, dimension, [&] {
    return dimension == 1 ? make_line_rule(order) : make_product_rule(order, dimension, INFINITY);
  });
}

const QuadratureRule& trimmed_gauss_hermite(int order, Index dimension) {
  thread_local RuleCache cache;
  return cached_rule(cache, order, dimension,
                     [&] { return make_product_rule(order, dimension, 8); });
}

const QuadratureRule& turned_gauss_hermite(int order, Index dimension) {
  thread_local RuleCache cache;
  return cached_rule(cache, order, dimension, [&] {
    QuadratureRule rule = make_product_rule(order, dimension, 8);
    double angle = 0;
    for (Index j = 1; j < dimension; ++j) {
      for (Index i = 0; i < j; ++i) {
        angle += 0.61;
        const Vector first = rule.nodes.col(i);
        rule.nodes.col(i) = std::cos(angle) * first - std::sin(angle) * rule.nodes.col(j);
        rule.nodes.col(j) = std::sin(angle) * first + std::cos(angle) * rule.nodes.col(j);
      }
    }
    return rule;
  });
}

const QuadratureRule& lattice_rule(const std::array<int, 3>& refinements) {
  static std::map<std::array<int, 3>, QuadratureRule> rules;
  QuadratureRule& rule = rules[refinements];
  if (rule.weights.size() > 0) return rule;
  constexpr double radius = 6.5;
  std::array<std::vector<double>, 3> lines;
  for (int axis = 0; axis < 3; ++axis) {
    const double spacing = 0.8 * std::pow(0.75, refinements[axis]);
    const auto half = static_cast<int>(radius / spacing);
    for (int k = -half; k <= half; ++k) lines[axis].push_back(k * spacing);
  }
  std::vector<double> nodes;
  for (const double x : lines[0]) {
    for (const double y : lines[1]) {
      for (const double z : lines[2]) {
        if (x * x + y * y + z * z <= radius * radius) nodes.insert(nodes.end(), {x, y, z});
      }
    }
  }
  rule.nodes = Matrix::Map(nodes.data(), 3, std::ssize(nodes) / 3).transpose();
  rule.weights = (-rule.nodes.rowwise().squaredNorm() / 2).array().exp();
  rule.weights /= rule.weights.sum();
  for (int axis = 0; axis < 3; ++axis) {
    rule.nodes.col(axis) /= std::sqrt(rule.weights.dot(rule.nodes.col(axis).cwiseAbs2()));
  }
  return rule;
}

QuadratureRule cubature_rule(Index dimension) {
  QuadratureRule rule{Matrix::Zero(2 * dimension, dimension),
                      Vector::Constant(2 * dimension, 0.5 / dimension)};
  for (Index axis = 0; axis < dimension; ++axis) {
    rule.nodes(2 * axis, axis) = std::sqrt(dimension);
    rule.nodes(2 * axis + 1, axis) = -std::sqrt(dimension);
  }
  return rule;
}

const QuadratureRule& sparse_gauss_hermite(int level, Index dimension) {
  thread_local RuleCache cache;
  return cached_rule(cache, level, dimension, [&] { return SmolyakSum(level, dimension).rule(); });
}

double sparse_gauss_hermite_size(int level, Index dimension) {
  return binomial(2 * dimension + level - 1, level - 1);
}

Matrix smooth_factor(const Gaussian& law) {
  std::optional<Matrix> factor = cholesky(law.covariance());
  return factor ? std::move(*factor) : law.factor();
}

Matrix place_nodes(const PointsIn& nodes, const Vector& mean, const Matrix& factor) {
  Matrix points = Matrix::Zero(nodes.rows(), mean.size());
  add_placed_nodes(nodes, mean, factor, 1, points);
  return points;
}

void add_placed_nodes(const PointsIn& nodes, const Vector& mean, const Matrix& factor, double scale,
                      MatrixOut points) {
  for_blocks({0, nodes.rows()}, cached_rows, [&](Index first, Index count) {
    for (Index i = 0; i < mean.size(); ++i) {
      for (Index j = factor.cols() - 1; j >= 0; --j) {
        if (j > 0 && factor(i, j) == 0) continue;
        add_affine(nodes.col(j).data() + first, scale * factor(i, j), j == 0 ? scale * mean[i] : 0,
                   count, &points(first, i));
      }
    }
  });
}

}  // namespace gaussgap
