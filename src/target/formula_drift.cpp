#include "target/formula_drift.hpp"

#include "base/errors.hpp"
#include "formula/graph.hpp"
#include "formula/proof/prove.hpp"
#include "formula/proof/suspects.hpp"
#include "target/formula_potential.hpp"

namespace gaussgap {

Matrix with_time(const PointsIn& points, double time) {
  Matrix extended(points.rows(), points.cols() + 1);
  extended.leftCols(points.cols()) = points;
  extended.col(points.cols()).setConstant(time);
  return extended;
}

std::vector<std::string> drift_symbols(Index dimension) {
  std::vector<std::string> names = coordinate_symbols(dimension);
  names.emplace_back("t");
  return names;
}

FormulaDrift::FormulaDrift(Formula drift, std::variant<Matrix, Formula> diffusion, double horizon)
    : drift_(std::move(drift)),
      diffusion_(std::move(diffusion)),
      horizon_(horizon),
      depends_on_time_(drift_.depends_on(drift_.outputs())),
      regularity_(regularity_of(drift_, drift_.outputs())) {
  const Formula* diagonal = std::get_if<Formula>(&diffusion_);
  if (diagonal == nullptr) return;
  const Index axes = drift_.outputs();
  depends_on_time_ = depends_on_time_ || diagonal->depends_on(axes);
  if (!diagonal->expressions().graph.support(diagonal->expressions().roots).empty()) return;

  Matrix entries(1, axes);
  diagonal->evaluate(Matrix::Zero(1, axes + 1), entries);
  if (entries.minCoeff() < 0) throw InputError("the diffusion {} is negative", entries.minCoeff());
  diffusion_ = Matrix(entries.row(0).asDiagonal());
}

void FormulaDrift::drift(const PointsIn& points, double time, MatrixOut drifts) const {
  drift_.evaluate(with_time(points, time), drifts);
}

void FormulaDrift::jacobian(const PointsIn& points, double time, MatrixOut jacobians) const {
  if (!jacobian_) jacobian_ = drift_.jacobian(dimension());
  jacobian_->evaluate(with_time(points, time), jacobians);
}

std::optional<Matrix> FormulaDrift::constant_diffusion() const {
  const Matrix* constant = std::get_if<Matrix>(&diffusion_);
  return constant != nullptr ? std::optional(*constant) : std::nullopt;
}

void FormulaDrift::diffusion(const PointsIn& points, double time, MatrixOut diagonals) const {
  if (const Matrix* constant = std::get_if<Matrix>(&diffusion_)) {
    diagonals.rowwise() = constant->diagonal().transpose();
    return;
  }
  std::get<Formula>(diffusion_).evaluate(with_time(points, time), diagonals);
  diagonals = (diagonals.array() < 0).select(NAN, diagonals);
}

const Constants& FormulaDrift::constants() const {
  if (!constants_) constants_ = proof::prove_drift(drift_, horizon_);
  return *constants_;
}

void FormulaDrift::declare(const Declared& declared) {
  constants_ = with_declared(proof::prove_drift(drift_, horizon_, declared.center), declared,
                             [this] { return proof::formula_suspect(drift_, -1, horizon_); });
}

}  // namespace gaussgap
