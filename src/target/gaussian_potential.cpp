#include "target/gaussian_potential.hpp"
#include "numerics/algebra/products.hpp"

namespace gaussgap {

GaussianPotential::GaussianPotential(const Gaussian& law)
    : mean_(law.mean()), precision_(symmetric_part(law.precision())) {
  const double alpha = 1 / law.principal().values(dimension() - 1);
  constants_.alpha = alpha;
  constants_.smoothness = 1 / law.principal().values(0);
  constants_.profile = constants_.moment_profile = [alpha](double z) { return alpha * z; };
  constants_.center = mean_;
}

// Column by column: a matrix product would round a point according to its place in the batch.
void GaussianPotential::gradient(const PointsIn& points, MatrixOut gradients) const {
  for_blocks({0, points.rows()}, cached_rows, [&](Index begin, Index count) {
    for (Index i = 0; i < dimension(); ++i) {
      auto component = gradients.col(i).segment(begin, count).array();
      component = 0;
      for (Index j = 0; j < dimension(); ++j) {
        if (precision_(j, i) == 0) continue;
        component += precision_(j, i) * (points.col(j).segment(begin, count).array() - mean_(j));
      }
    }
  });
}

void GaussianPotential::hessian(const PointsIn& /*points*/, MatrixOut hessians) const {
  for (Index entry = 0; entry < precision_.size(); ++entry) {
    hessians.col(entry).setConstant(precision_(entry));
  }
}

void GaussianPotential::value_and_gradient(const PointsIn& points, VectorOut values,
                                           MatrixOut gradients) const {
  gradient(points, gradients);
  values.setZero();
  for (Index i = 0; i < dimension(); ++i) {
    values.array() += 0.5 * (points.col(i).array() - mean_(i)) * gradients.col(i).array();
  }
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
