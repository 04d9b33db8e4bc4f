#include "bracket/map_space.hpp"

#include <numbers>

#include "numerics/algebra/products.hpp"
#include "numerics/special/normal.hpp"
#include "numerics/special/splines.hpp"

namespace gaussgap::bracket {
namespace {

std::vector<double> mirrored(const std::vector<double>& positive) {
  std::vector<double> breaks{0};
  for (const double place : positive) breaks.insert(breaks.end(), {-place, place});
  std::ranges::sort(breaks);
  return breaks;
}

}  // namespace

Matrix matrix_product(const Matrix& left, const Matrix& right) {
  Matrix product(left.rows(), right.cols());
  multiply_rows(left, right, product);
  return product;
}

Matrix fitted_columns(const Matrix& basis, const Matrix& values, const Vector& weights) {
  Matrix gram = Matrix::Zero(basis.cols(), basis.cols());
  Matrix right = Matrix::Zero(basis.cols(), values.cols());
  add_weighted_squares(basis, weights, gram);
  add_cross_products(basis, weights.asDiagonal() * values, right);
  return solve(gram, right);
}

double tempering(double square) { return 1 + 1e-3 * std::exp(square / 4); }

AxisRule legendre_rule(const std::vector<double>& breaks, bool fine) {
  return fine ? legendre_panels<10>(breaks) : legendre_panels<6>(breaks);
}

AxisRule normal_rule(const std::vector<double>& breaks, bool fine) {
  AxisRule rule = legendre_rule(breaks, fine);
  rule.weights.array() *= rule.nodes.unaryExpr(&normal_density).array();
  return rule;
}

AxisBasis stretched_modes(int dimension, int count, double stretch) {
  AxisBasis basis;
  basis.breaks = dimension == 2
                     ? mirrored({0.375, 0.75, 1.125, 1.5, 1.875, 2.25, 3, 3.75, 4.5, 6, box_radius})
                     : mirrored({0.75, 1.5, 2.25, 3, 4.5, 6, box_radius});
  const AxisRule rule = normal_rule(basis.breaks, true);
  Matrix wanted(rule.nodes.size(), count);
  Vector weights(rule.nodes.size());
  for (Index row = 0; row < wanted.rows(); ++row) {
    const double z = rule.nodes[row];
    const double angle = std::acos(std::asinh(z / stretch) / std::asinh(box_radius / stretch));
    for (int n = 0; n < count; ++n) wanted(row, n) = n < 3 ? std::pow(z, n) : std::cos(n * angle);
    weights[row] = rule.weights[row] * tempering(z * z);
  }
  basis.modes = fitted_columns(spline_values(basis.breaks, rule.nodes, 0), wanted,
                               Vector::Ones(wanted.rows()));
  Matrix values = basis.values(rule.nodes, 0);
  for (int n = 0; n < count; ++n) {
    for (int lower = 0; lower < n; ++lower) {
      const double share = values.col(lower).cwiseProduct(weights).dot(values.col(n));
      values.col(n) -= share * values.col(lower);
      basis.modes.col(n) -= share * basis.modes.col(lower);
    }
    const double norm = std::sqrt(values.col(n).cwiseAbs2().dot(weights));
    values.col(n) /= norm;
    basis.modes.col(n) /= norm;
  }
  return basis;
}

MapSpace::MapSpace(MapLayout layout, AxisBasis basis, int degree, double stretch)
    : layout_(std::move(layout)),
      basis_(std::move(basis)),
      degree_(degree),
      stretch_(stretch),
      free_entries_(layout_.fields) {
  for (int axis = 0; axis < layout_.dimension; ++axis) tensor_size_ *= basis_.size();
  for (int field = 0; field < layout_.fields; ++field) {
    const bool of_map = field < layout_.map_fields;
    const bool potential = of_map && layout_.form == MapForm::gradient;
    const Index highest = potential ? degree + 1 : of_map ? degree : degree - 1;
    for (Index entry = potential ? 1 : 0; entry < tensor_size_; ++entry) {
      Index total = 0;
      int axes = 0;
      for (Index rest = entry; rest > 0; rest /= basis_.size(), ++axes) {
        total += (rest % basis_.size()) * (rest % basis_.size());
      }
      if (total <= highest * highest && (potential || !of_map || axes <= field + 1)) {
        free_entries_[field].push_back(entry);
      }
    }
  }
}

MapSpace MapSpace::on_line() {
  AxisBasis basis{mirrored({1.5, 3, 6, box_radius}), {}};
  const auto degree = static_cast<int>(basis.size());
  return {MapLayout(1, MapForm::triangular), std::move(basis), degree, 0};
}

MapSpace MapSpace::of_degree(const MapLayout& layout, int degree, double stretch) {
  return {layout, stretched_modes(layout.dimension, degree + 2, stretch), degree, stretch};
}

AxisRule MapSpace::rule(bool fine) const {
  if (layout_.dimension == 1) return normal_rule(basis_.breaks, fine);
  // The midpoint rule in the angle of the Chebyshev polynomials.
  const int count = fine ? 5 * degree_ / 2 + 13 : 2 * degree_ + 10;
  const double reach = std::asinh(box_radius / stretch_);
  AxisRule rule{Vector(count), Vector(count)};
  for (int k = 0; k < count; ++k) {
    const double angle = std::numbers::pi * (k + 0.5) / count;
    rule.nodes[k] = -stretch_ * std::sinh(reach * std::cos(angle));
    rule.weights[k] =
        normal_density(rule.nodes[k]) * std::hypot(stretch_, rule.nodes[k]) * std::sin(angle);
  }
  rule.weights /= rule.weights.sum();
  return rule;
}

MapSpace MapSpace::halved(const std::vector<Index>& intervals) const {
  AxisBasis finer = basis_;
  for (const Index k : intervals) {
    finer.breaks.push_back((basis_.breaks[k] + basis_.breaks[k + 1]) / 2);
  }
  std::ranges::sort(finer.breaks);
  const auto degree = static_cast<int>(finer.size());
  return {layout_, std::move(finer), degree, 0};
}

Matrix MapSpace::project(const Matrix& values) const {
  const AxisRule nodes = normal_rule(basis_.breaks, false);
  const Vector weights =
      layout_.dimension == 1
          ? Vector(Vector::Ones(nodes.nodes.size()))
          : Vector(nodes.weights.cwiseProduct(nodes.nodes.cwiseAbs2().unaryExpr(&tempering)));
  return fitted_columns(basis_.values(nodes.nodes, 0), values, weights);
}

Matrix MapSpace::adopt(const AxisBasis& smaller, const Matrix& coefficients) const {
  const Matrix change = layout_.dimension == 1
                            ? project(smaller.values(legendre_rule(basis_.breaks, false).nodes, 0))
                            : Matrix(Matrix::Identity(basis_.size(), smaller.size()));
  Matrix adopted(tensor_size_, coefficients.cols());
  for (Index field = 0; field < adopted.cols(); ++field) {
    adopted.col(field) =
        apply_along_axes({&change, &change, &change}, layout_.dimension, coefficients.col(field));
  }
  return adopted;
}

Matrix MapSpace::linear_map(const Matrix& slope) const {
  const Vector nodes = legendre_rule(basis_.breaks, false).nodes;
  Matrix powers(nodes.size(), 3);
  powers << Vector::Ones(nodes.size()), nodes, nodes.cwiseAbs2();
  const Matrix change = project(powers);
  // Coefficients of the products of 1, z and z^2 along the axes.
  const std::array<Index, most_map_dimensions + 1> stride{1, 3, 9, 27};
  Matrix monomials = Matrix::Zero(stride[layout_.dimension], layout_.fields);
  for (int k = 0; k < layout_.dimension; ++k) {
    for (int a = 0; a < layout_.dimension; ++a) {
      if (layout_.form == MapForm::gradient) {
        monomials(stride[k] + stride[a], 0) += slope(k, a) / 2;
      } else {
        monomials(stride[a], k) = slope(k, a);
      }
    }
  }
  Matrix fields = Matrix::Zero(tensor_size_, layout_.fields);
  for (int field = 0; field < layout_.map_fields; ++field) {
    const Vector whole =
        apply_along_axes({&change, &change, &change}, layout_.dimension, monomials.col(field));
    for (const Index entry : free_entries_[field]) fields(entry, field) = whole[entry];
  }
  return fields;
}

}  // namespace gaussgap::bracket
