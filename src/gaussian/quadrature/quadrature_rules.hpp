#pragma once

#include <array>
#include <vector>

#include "gaussian/gaussian.hpp"

// Fixed rules for the standard normal law. A rule returned by reference is built once and kept.
namespace gaussgap {

struct QuadratureRule {
  Matrix nodes;    ///< one a row
  Vector weights;  ///< summing to 1
};

constexpr int highest_gauss_hermite_order = 300;

/// The product rule with `order` nodes an axis, exact up to degree 2 order - 1 in each coordinate.
const QuadratureRule& gauss_hermite(int order, Index dimension = 1);

/// The product rule without its nodes beyond 8 standard deviations, which at a high order are
/// most of them.
const QuadratureRule& trimmed_gauss_hermite(int order, Index dimension);

/// That rule in no special position. A kink in a plane of symmetry, such as that of max(x0, x1),
/// would otherwise hold whole planes of nodes.
const QuadratureRule& turned_gauss_hermite(int order, Index dimension);

/// The trapezoidal rule in a ball of 6.5 standard deviations, with the covariance I. Each
/// refinement shortens an axis's spacing by a quarter, from 0.8.
const QuadratureRule& lattice_rule(const std::array<int, 3>& refinements);

/// The 2d points +-sqrt(d) e_i, exact up to total degree 3.
QuadratureRule cubature_rule(Index dimension);

/// Smolyak's rule, exact up to total degree 2 level - 1. Some weights are negative.
const QuadratureRule& sparse_gauss_hermite(int level, Index dimension);
/// At least the number of that rule's nodes.
double sparse_gauss_hermite_size(int level, Index dimension);

/// Independent randomisations of Sobol's points, the same in every run. Each has the mean 0 and
/// the covariance I exactly; the spread of their results measures the error. Together they have
/// at least `samples` points; 0 asks for the default. Each has at least `least_pairs` pairs of
/// opposite points, a power of two; 0 asks for the default.
const std::vector<QuadratureRule>& sobol_replicates(Index dimension, Index samples = 0,
                                                    Index least_pairs = 0);

/// L with L L' = covariance: Cholesky's, which unlike the principal axes varies smoothly with the
/// law, unless rounding defeats it.
Matrix smooth_factor(const Gaussian& law);

/// The rows mean + factor z, for each row z of `nodes`.
Matrix place_nodes(const PointsIn& nodes, const Vector& mean, const Matrix& factor);
/// Adds those rows, times `scale`, to `points`.
void add_placed_nodes(const PointsIn& nodes, const Vector& mean, const Matrix& factor, double scale,
                      MatrixOut points);

}  // namespace gaussgap
