#include "target/mixture_potential.hpp"

#include <cmath>

#include "formula/proof/assemble.hpp"
#include "formula/proof/prove.hpp"
#include "formula/stable.hpp"
#include "numerics/algebra/products.hpp"
#include "numerics/simd/vector_math.hpp"
#include "target/formula_potential.hpp"

namespace gaussgap {
namespace {

/// Replaces the components' potentials by their shares of the density, and adds up the rest.
GAUSSGAP_VECTORISED void blend_components(const Vector& log_heights,
                                          const std::vector<Matrix>& gradients, Matrix& shares,
                                          Vector& values, Matrix& gradient) {
  const Index count = shares.rows();
  std::vector<double> work(2 * count, -INFINITY);
  double* const largest = work.data();
  double* const inverses = largest + count;
  double* const sums = values.data();
  for (Index k = 0; k < shares.cols(); ++k) {
    double* const share = &shares(0, k);
    const double height = log_heights[k];
#pragma omp simd
    for (Index p = 0; p < count; ++p) {
      share[p] = height - share[p];
      largest[p] = share[p] > largest[p] ? share[p] : largest[p];
    }
  }
  std::fill_n(sums, count, 0.0);
  for (Index k = 0; k < shares.cols(); ++k) {
    double* const share = &shares(0, k);
#pragma omp simd
    for (Index p = 0; p < count; ++p) share[p] -= largest[p];
    vector_math::exp({share, static_cast<std::size_t>(count)});
#pragma omp simd
    for (Index p = 0; p < count; ++p) sums[p] += share[p];
  }
#pragma omp simd
  for (Index p = 0; p < count; ++p) inverses[p] = 1 / sums[p];
  for (Index k = 0; k < shares.cols(); ++k) {
    double* const share = &shares(0, k);
#pragma omp simd
    for (Index p = 0; p < count; ++p) share[p] *= inverses[p];
    for (Index i = 0; i < gradient.cols(); ++i) {
      const double* const own = &gradients[k](0, i);
      double* const total = &gradient(0, i);
#pragma omp simd
      for (Index p = 0; p < count; ++p) total[p] += share[p] * own[p];
    }
  }
  vector_math::log(as_span(values));
#pragma omp simd
  for (Index p = 0; p < count; ++p) sums[p] = -largest[p] - sums[p];
}

}  // namespace

MixturePotential::MixturePotential(const Vector& weights, const std::vector<Gaussian>& components)
    : log_heights_(weights.size()) {
  for (Index k = 0; k < weights.size(); ++k) {
    const Gaussian& law = components[k];
    components_.emplace_back(law);
    log_heights_(k) =
        std::log(weights(k) / weights.sum()) + law.log_density(Matrix(law.mean().transpose()))(0);
  }
}

MixturePotential::Blend MixturePotential::blend(const PointsIn& points) const {
  const Index count = points.rows();
  const Index size = log_heights_.size();
  Blend blend{Vector(count), Matrix::Zero(count, dimension()), Matrix(count, size), {}};
  blend.component_gradients.reserve(size);
  for (Index k = 0; k < size; ++k) {
    components_[k].value_and_gradient(points, blend.shares.col(k),
                                      blend.component_gradients.emplace_back(count, dimension()));
  }
  blend_components(log_heights_, blend.component_gradients, blend.shares, blend.value,
                   blend.gradient);
  return blend;
}

void MixturePotential::value_and_gradient(const PointsIn& points, VectorOut values,
                                          MatrixOut gradients) const {
  for_blocks({0, points.rows()}, cached_rows, [&](Index begin, Index count) {
    const Blend block = blend(points.middleRows(begin, count));
    values.segment(begin, count) = block.value;
    gradients.middleRows(begin, count) = block.gradient;
  });
}

// The mean of the precisions less the covariance of the components' gradients, under the shares.
void MixturePotential::hessian(const PointsIn& points, MatrixOut hessians) const {
  hessians.setZero();
  for_blocks({0, points.rows()}, cached_rows, [&](Index begin, Index count) {
    const Blend block = blend(points.middleRows(begin, count));
    for (Index k = 0; k < log_heights_.size(); ++k) {
      const Matrix spread = block.component_gradients[k] - block.gradient;
      for (Index i = 0; i < dimension(); ++i) {
        for (Index j = 0; j < dimension(); ++j) {
          hessians.col(i * dimension() + j).segment(begin, count).array() +=
              block.shares.col(k).array() *
              (components_[k].precision()(i, j) - spread.col(i).array() * spread.col(j).array());
        }
      }
    }
  });
}

const Constants& MixturePotential::constants() const {
  if (!constants_) constants_ = prove();
  return *constants_;
}

std::optional<Matrix> MixturePotential::shared_slopes() const {
  const GaussianPotential& first = components_.front();
  Matrix slopes(log_heights_.size(), dimension());
  for (Index k = 0; k < slopes.rows(); ++k) {
    if (components_[k].precision() != first.precision()) return std::nullopt;
    slopes.row(k) = first.precision() * (components_[k].mean() - first.mean());
  }
  return slopes;
}

Constants MixturePotential::prove() const {
  proof::Decomposition field(dimension());
  const std::vector<int> axes = proof::first_indices(dimension());
  if (const std::optional<Matrix> slopes = shared_slopes()) {
    field.linear = components_.front().precision();
    field.offset = -field.linear * components_.front().mean();
    field.pieces.push_back(proof::softmax_piece(axes, *slopes, -1));
    return proof::assemble({field}, std::nullopt);
  }
  if (dimension() == 1) {
    std::string exponents;
    for (Index k = 0; k < log_heights_.size(); ++k) {
      exponents += fmt::format("{}{} - {}*(x - {})^2", k == 0 ? "" : ", ", log_heights_(k),
                               components_[k].precision()(0) / 2, components_[k].mean()(0));
    }
    return proof::prove_potential(Formula(fmt::format("-logsumexp({})", exponents), {{"x"}}));
  }
  std::vector<Matrix> precisions;
  precisions.reserve(components_.size());
  for (const GaussianPotential& component : components_)
    precisions.push_back(component.precision());
  const auto gradients = [this](const Vector& x) {
    Matrix rows(log_heights_.size(), dimension());
    for (Index k = 0; k < rows.rows(); ++k) {
      rows.row(k) = components_[k].precision() * (x - components_[k].mean());
    }
    return rows;
  };
  field.pieces.push_back(proof::blend_piece(axes, precisions, gradients, 1));
  Constants constants = proof::assemble({field}, std::nullopt);
  constants.why_missing =
      "the curvature of a mixture with unequal covariances may have no lower limit";
  return constants;
}

const Formula* MixturePotential::formula() const {
  constexpr Index most_operands = 1'000'000;
  if (log_heights_.size() * dimension() * dimension() > most_operands) return nullptr;
  if (!formula_) {
    formula::Expressions written{{}, {}, static_cast<int>(dimension())};
    formula::Graph& graph = written.graph;
    std::vector<formula::NodeId> exponents(components_.size());
    for (Index k = 0; k < log_heights_.size(); ++k) {
      exponents[k] = graph.sum({{components_[k].write(graph), -1}}, log_heights_(k));
    }
    written.roots = {
        graph.scaled(-1, formula::join_all(graph, formula::Op::log_add_exp, exponents))};
    formula_.emplace(std::move(written));
  }
  return &*formula_;
}

std::vector<PotentialTerm> MixturePotential::terms() const {
  const std::optional<Matrix> slopes = shared_slopes();
  if (!slopes) return {};
  const GaussianPotential& first = components_.front();
  std::vector<PotentialTerm> terms{
      {Matrix::Identity(dimension(), dimension()), std::make_shared<GaussianPotential>(first)}};
  const Matrix basis = proof::span_of_rows(*slopes);
  if (basis.rows() == 0) return terms;

  formula::Expressions part{{}, {}, static_cast<int>(basis.rows())};
  const Vector origin = basis * first.mean();
  std::vector<formula::NodeId> forms;
  for (Index k = 0; k < slopes->rows(); ++k) {
    std::vector<formula::Operand> along;
    along.reserve(part.variables);
    for (int j = 0; j < part.variables; ++j) {
      along.push_back({part.graph.sum({{part.graph.variable(j)}}, -origin(j)),
                       basis.row(j).dot(slopes->row(k))});
    }
    const double distance = slopes->row(k).dot(components_[k].mean() - first.mean());
    forms.push_back(part.graph.sum(along, log_heights_(k) - distance / 2));
  }
  part.roots = {
      part.graph.scaled(-1, formula::join_all(part.graph, formula::Op::log_add_exp, forms))};
  terms.push_back({basis, std::make_shared<FormulaPotential>(Formula(std::move(part)))});
  return terms;
}

}  // namespace gaussgap
