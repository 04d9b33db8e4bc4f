#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <random>

#include "comparison/continuum/distance.hpp"

namespace gaussgap::continuum {
namespace {

using LogDensity = std::function<double(const Vector&)>;

Grid cube(Index dimension, double half_side, Index cells) {
  return {std::vector<Axis>(dimension, Axis{-half_side, half_side, cells})};
}

Density tabulate(const Grid& grid, const LogDensity& log_density) {
  std::vector<double> logs(grid.size());
  Vector point(grid.dimension());
  for_each_cell(grid, [&](Index cell, const Cell& at) {
    for (Index k = 0; k < point.size(); ++k) point[k] = grid.axes[k].centre(at[k]);
    logs[cell] = log_density(point);
  });
  return Density(grid, std::move(logs));
}

Gaussian standard(Index dimension) {
  return {Vector::Zero(dimension), Matrix::Identity(dimension, dimension)};
}

void expect_covers(const Estimate& estimate, double truth, double relative_error) {
  EXPECT_LE(std::abs(estimate.value - truth), estimate.error) << estimate.value << " for " << truth;
  EXPECT_LE(estimate.error, relative_error * truth);
}

/// The gradient of a convex function, |x|^2 / 2 plus softened ridges. It is the optimal map from
/// the density that it sends to N(0, diag(deviations^2)), so that their distance is known.
struct RidgeMap {
  Vector deviations;
  Matrix normals;  // one a column
  Vector offsets;
  double strength = 0;

  Vector operator()(const Vector& point) const {
    Vector image = point;
    for (Index j = 0; j < offsets.size(); ++j) {
      image += strength * std::tanh(normals.col(j).dot(point) - offsets[j]) * normals.col(j);
    }
    return image;
  }

  double log_density(const Vector& point) const {
    Matrix jacobian = Matrix::Identity(point.size(), point.size());
    for (Index j = 0; j < offsets.size(); ++j) {
      const double slope = std::pow(std::cosh(normals.col(j).dot(point) - offsets[j]), -2);
      for (Index k = 0; k < point.size(); ++k) {
        jacobian.col(k) += strength * slope * normals(k, j) * normals.col(j);
      }
    }
    return 2 * std::log(cholesky(jacobian).value().diagonal().prod()) -
           (*this)(point).cwiseQuotient(deviations).squaredNorm() / 2;
  }
};

void check_ridge_map(Index dimension, Index cells, unsigned seed, double relative_error) {
  SCOPED_TRACE(testing::Message() << dimension << " dimensions, seed " << seed);
  std::mt19937 random(seed);
  std::uniform_real_distribution<double> uniform(-1, 1);
  const double thinness = std::array{1.0, 0.6, 0.25, 0.02}[seed % 4];
  RidgeMap map{Vector::Ones(dimension), Matrix(dimension, 3), Vector(3),
               std::array{0.1, 0.4, 1.0}[seed % 3] * thinness * thinness};
  map.deviations[seed % dimension] = thinness;
  for (Index j = 0; j < 3; ++j) {
    map.offsets[j] = uniform(random);
    for (Index k = 0; k < dimension; ++k) {
      map.normals(k, j) = uniform(random) / map.deviations[k] / std::sqrt(dimension);
    }
  }
  Grid grid;
  for (const double deviation : map.deviations) {
    grid.axes.push_back({-6.5 * deviation, 6.5 * deviation, cells});
  }
  const Density density =
      tabulate(grid, [&](const Vector& point) { return map.log_density(point); });
  double square = 0;
  Vector point(dimension);
  for_each_cell(grid, [&](Index cell, const Cell& at) {
    for (Index k = 0; k < dimension; ++k) point[k] = grid.axes[k].centre(at[k]);
    square += density.masses()[cell] * (map(point) - point).squaredNorm();
  });
  const Gaussian gaussian(Vector::Zero(dimension), Matrix(map.deviations.cwiseAbs2().asDiagonal()));
  expect_covers(distance_to_gaussian(density, gaussian), std::sqrt(square), relative_error);
}

TEST(ContinuumDistance, MeetsKnownOptimalMaps) {
  for (unsigned seed = 0; seed < 12; ++seed) {
    check_ridge_map(1, 400, seed, 1e-3);
    check_ridge_map(2, 64, seed, seed % 4 == 3 ? 0.4 : 0.03);
  }
  for (unsigned seed = 0; seed < 3; ++seed) check_ridge_map(3, 36, seed, 0.05);
  check_ridge_map(4, 18, 2, 0.1);
}

TEST(ContinuumDistance, MeetsTheQuantilesOfAQuarticLaw) {
  const Density density =
      tabulate(cube(1, 5, 200), [](const Vector& x) { return -std::pow(x[0], 4) / 4; });
  const Gaussian optimum(Vector::Zero(1), Matrix::Constant(1, 1, 1 / std::sqrt(3.0)));
  EXPECT_NEAR(distance_to_gaussian(density, optimum).value, 0.1093413, 1e-7);
}

TEST(ContinuumDistance, DoesNotDependOnHowTwoModesLieToTheGrid) {
  const auto modes = [](double x) { return std::log(std::cosh(4 * x)) - x * x / 2; };
  const double alone =
      distance_to_gaussian(tabulate(cube(1, 12, 400), [&](const Vector& x) { return modes(x[0]); }),
                           standard(1))
          .value;
  for (const double angle : {0.0, 0.3, 0.785}) {
    const Density density = tabulate(cube(2, 12, 64), [&](const Vector& x) {
      return modes(std::cos(angle) * x[0] + std::sin(angle) * x[1]) -
             std::pow(std::cos(angle) * x[1] - std::sin(angle) * x[0], 2) / 2;
    });
    expect_covers(distance_to_gaussian(density, standard(2)), alone, 0.005);
  }
}

TEST(ContinuumDistance, ResolvesAShiftFarBelowACellAtAnyScale) {
  for (const double scale : {1e-4, 1.0, 1e4}) {
    const Density density = tabulate(cube(2, 8 * scale, 40), [&](const Vector& x) {
      return -x.squaredNorm() / (2 * scale * scale);
    });
    const Gaussian shifted(Vector::Constant(2, 0.004 * scale),
                           scale * scale * Matrix::Identity(2, 2));
    expect_covers(distance_to_gaussian(density, shifted), std::sqrt(2.0) * 0.004 * scale, 0.01);
  }
}

TEST(ContinuumDistance, AdmitsToCellsThatAreTooCoarseAndBoxesThatAreTooSmall) {
  const LogDensity normal = [](const Vector& x) { return -std::pow(x[0] - 0.3, 2) / 2; };
  const Gaussian same(Vector::Constant(1, 0.3), Matrix::Identity(1, 1));
  for (const Grid& grid : {cube(1, 30, 7), cube(1, 30, 24), cube(1, 8, 3), cube(1, 3, 100)}) {
    const Estimate estimate = distance_to_gaussian(tabulate(grid, normal), same);
    EXPECT_GT(estimate.value, 1e-3);
    EXPECT_GE(estimate.error, estimate.value);
  }
}

TEST(ContinuumExtrapolation, CoversSchemesOfSecondOrderAndLower) {
  for (const double order : {2.0, 1.5, 1.0, 0.5}) {
    std::vector<Grid> grids{cube(2, 8, 65)};
    for (const Grid& companion : companion_grids(grids[0])) grids.push_back(companion);
    std::vector<Density> solutions;
    for (const Grid& grid : grids) {
      const double error = 0.3 * std::pow(grid.axes[0].spacing(), order);
      solutions.push_back(tabulate(grid, [&](const Vector& x) {
        return -std::pow(x[0] - 0.05 - error, 2) / 2 - x[1] * x[1] / (2 + error);
      }));
    }
    expect_covers(extrapolated_distance(solutions, standard(2)), 0.05, order == 2 ? 0.03 : 10);
  }
}

}  // namespace
}  // namespace gaussgap::continuum
