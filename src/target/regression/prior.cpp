#include "target/regression/prior.hpp"

#include <cmath>

#include "gaussian/quadrature/graded_rule.hpp"
#include "gaussian/quadrature/quadrature_rules.hpp"
#include "numerics/algebra/blas.hpp"
#include "numerics/algebra/products.hpp"

namespace gaussgap {
namespace {

/// (degrees + 1) / 2 log(1 + (t / pole)^2), which has its poles at +-i pole.
struct StudentLoss {
  StudentLoss(double degrees, double sharpness)
      : power(degrees + 1), pole(std::sqrt(degrees / sharpness)) {}

  double value(double t) const { return power / 2 * std::log1p(std::pow(t / pole, 2)); }
  double slope(double t) const { return power * t / (pole * pole + t * t); }
  double curvature(double t) const {
    const double square = pole * pole + t * t;
    return power / square * ((pole - t) * (pole + t) / square);
  }

  double power;
  double pole;
};

}  // namespace

Prior::Prior(Vector means, Vector sharpness, Vector degrees)
    : means_(std::move(means)),
      sharpness_(std::move(sharpness)),
      degrees_(std::move(degrees)),
      precisions_(sharpness_) {
  for (Index j = 0; j < means_.size(); ++j) {
    if (sharpness_[j] == 0 || std::isinf(degrees_[j])) continue;
    students_.push_back(j);
    precisions_[j] = 0;
  }
}

Prior Prior::normal(Index size, double precision) {
  return {Vector::Zero(size), Vector::Constant(size, precision), Vector::Constant(size, INFINITY)};
}

std::vector<Index> Prior::heavier_than(double degrees) const {
  std::vector<Index> found;
  for (Index j = 0; j < means_.size(); ++j) {
    if (sharpness_[j] == 0 || degrees_[j] <= degrees) found.push_back(j);
  }
  return found;
}

double Prior::evaluate(const Eigen::Ref<const Vector>& point, VectorOut gradient) const {
  double value = 0;
  for (Index j = 0; j < point.size(); ++j) {
    gradient[j] = precisions_[j] * (point[j] - means_[j]);
    value += gradient[j] * (point[j] - means_[j]) / 2;
  }
  for (const Index j : students_) {
    const StudentLoss loss(degrees_[j], sharpness_[j]);
    value += loss.value(point[j] - means_[j]);
    gradient[j] = loss.slope(point[j] - means_[j]);
  }
  return value;
}

Vector Prior::curvatures(const Vector& point) const {
  Vector diagonal = precisions_;
  for (const Index j : students_) {
    diagonal[j] = StudentLoss(degrees_[j], sharpness_[j]).curvature(point[j] - means_[j]);
  }
  return diagonal;
}

// At sqrt(3) poles from its centre, Student's curvature is minus an eighth of its greatest.
Vector Prior::least_curvatures() const {
  Vector least = greatest_curvatures();
  for (const Index j : students_) least[j] /= -8;
  return least;
}

Vector Prior::greatest_curvatures() const {
  constexpr double rounded_up = 1 + 1e-14;
  Vector greatest = precisions_;
  for (const Index j : students_) greatest[j] = rounded_up * (1 + 1 / degrees_[j]) * sharpness_[j];
  return greatest;
}

Prior::StudentMeans Prior::student_means(Index j, const FactoredGaussian& law) const {
  const StudentLoss loss(degrees_[j], sharpness_[j]);
  const double centre = law.mean[j] - means_[j];
  const double spread = law.factor.row(j).norm();
  GradedRule rule;
  if (spread < 0.05 * std::hypot(centre, loss.pole)) {
    const QuadratureRule& narrow = gauss_hermite(16);
    rule = {centre + spread * narrow.nodes.array(), narrow.nodes, narrow.weights};
  } else {
    rule = graded_rule(centre, spread, -INFINITY,
                       [&](double t) { return std::hypot(t, loss.pole) / 3; });
  }
  Vector slopes = rule.points.unaryExpr([&](double t) { return loss.slope(t); });
  StudentMeans means{
      rule.weights.dot(slopes),
      rule.weights.dot(rule.points.unaryExpr([&](double t) { return loss.curvature(t); })), 0};
  slopes.array() -= means.slope + means.curvature * spread * rule.normals.array();
  means.residual = std::sqrt(rule.weights.dot(slopes.cwiseAbs2()));
  return means;
}

void Prior::add_fit(const FactoredGaussian& law, WhitenedFit& fit) const {
  Vector slopes = precisions_.cwiseProduct(law.mean - means_);
  Vector curvatures = precisions_;
  for (const Index j : students_) {
    const StudentMeans means = student_means(j, law);
    slopes[j] = means.slope;
    curvatures[j] = means.curvature;
  }
  add_cross_products(law.factor, slopes, fit.gradient);
  if (!curvatures.isZero(0)) add_weighted_squares(law.factor, curvatures, fit.hessian);
}

// Schur's bound with equal weights, which is exact for independent coefficients.
Vector Prior::residual_roots(const FactoredGaussian& law) const {
  Vector squares = Vector::Zero(means_.size());
  if (students_.empty()) return squares;
  Matrix directions(std::ssize(students_), means_.size());
  for (Index k = 0; k < directions.rows(); ++k) {
    const Vector row = law.factor.row(students_[k]);
    directions.row(k) = row.normalized();
    squares += (student_means(students_[k], law).residual * row).cwiseAbs2();
  }
  return (symmetric_eigenvalues(gram_matrix(directions)).maxCoeff() * squares).cwiseSqrt();
}

}  // namespace gaussgap
