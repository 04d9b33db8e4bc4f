#include "target/gaussian_potential.hpp"
#include "numerics/algebra/products.hpp"
#include "numerics/simd/vector_math.hpp"

namespace gaussgap {
namespace {

// Column by column: a matrix product would round a point according to its place in the batch.
GAUSSGAP_VECTORISED void evaluate_quadratic(const Matrix& precision, const Vector& mean,
                                            const PointsIn& points, MatrixOut& gradients,
                                            double* values) {
  if (values != nullptr) std::fill_n(values, points.rows(), 0.0);
  for (Index begin = 0; begin < points.rows(); begin += cached_rows) {
    const Index end = std::min(begin + cached_rows, points.rows());
    for (Index i = 0; i < mean.size(); ++i) {
      double* const component = &gradients(0, i);
      std::fill(component + begin, component + end, 0.0);
      for (Index j = 0; j < mean.size(); ++j) {
        const double* const coordinate = points.data() + j * points.outerStride();
        const double weight = precision(j, i);
        const double centre = mean[j];
        if (weight == 0) continue;
#pragma omp simd
        for (Index p = begin; p < end; ++p) component[p] += weight * (coordinate[p] - centre);
      }
      if (values == nullptr) continue;
      const double* const coordinate = points.data() + i * points.outerStride();
      const double centre = mean[i];
#pragma omp simd
      for (Index p = begin; p < end; ++p)
        values[p] += 0.5 * (coordinate[p] - centre) * component[p];
    }
  }
}

}  // namespace

GaussianPotential::GaussianPotential(const Gaussian& law)
    : mean_(law.mean()), precision_(symmetric_part(law.precision())) {
  const double alpha = 1 / law.principal().values(dimension() - 1);
  constants_.alpha = alpha;
  constants_.smoothness = 1 / law.principal().values(0);
  constants_.profile = constants_.moment_profile = [alpha](double z) { return alpha * z; };
  constants_.center = mean_;
}

void GaussianPotential::gradient(const PointsIn& points, MatrixOut gradients) const {
  evaluate_quadratic(precision_, mean_, points, gradients, nullptr);
}

void GaussianPotential::hessian(const PointsIn& /*points*/, MatrixOut hessians) const {
  for (Index entry = 0; entry < precision_.size(); ++entry) {
    hessians.col(entry).setConstant(precision_(entry));
  }
}

void GaussianPotential::value_and_gradient(const PointsIn& points, VectorOut values,
                                           MatrixOut gradients) const {
  evaluate_quadratic(precision_, mean_, points, gradients, values.data());
}

formula::NodeId GaussianPotential::write(formula::Graph& graph) const {
  // A sum of squares of affine forms, whose enclosures are never negative.
  const Matrix root = cholesky(precision_).value_or(symmetric_root(precision_));
  std::vector<formula::Operand> squares;
  for (int k = 0; k < dimension(); ++k) {
    std::vector<formula::Operand> form;
    for (int i = 0; i < dimension(); ++i) {
      if (root(i, k) == 0) continue;
      form.push_back({graph.sum({{graph.variable(i)}}, -mean_(i)), root(i, k)});
    }
    squares.push_back({graph.power(graph.sum(form), 2), 0.5});
  }
  return graph.sum(squares);
}

const Formula* GaussianPotential::formula() const {
  if (!formula_) {
    formula::Expressions written{{}, {}, static_cast<int>(dimension())};
    written.roots = {write(written.graph)};
    formula_.emplace(std::move(written));
  }
  return &*formula_;
}

std::optional<Expectations> GaussianPotential::expectations(const Gaussian& law,
                                                            const ExpectationRequest& request,
                                                            const Communicator& /*ranks*/) const {
  Expectations exact;
  exact.mean = precision_ * (law.mean() - mean_);
  exact.slope = precision_;
  if (request.residual) exact.residual_squares = Vector::Zero(dimension());
  return exact;
}

}  // namespace gaussgap
