#include "target/formula_drift.hpp"

#include "base/errors.hpp"
#include "formula/graph.hpp"
#include "formula/proof/prove.hpp"
#include "formula/proof/suspects.hpp"
#include "formula/proof/time_range.hpp"
#include "target/formula_potential.hpp"

namespace gaussgap {
namespace {

/// V in space alone, with a number for each node that `value_of` gives one. Those must cover t.
Formula without_time(const Formula& moving,
                     const std::function<std::optional<double>(formula::NodeId)>& value_of) {
  const formula::Expressions& written = moving.expressions();
  formula::Expressions still{{}, {}, written.variables - 1};
  still.roots = {still.graph.import(written.graph, written.roots[0], [&](formula::NodeId id) {
    const std::optional<double> value = value_of(id);
    return value ? std::optional(still.graph.constant(*value)) : std::nullopt;
  })};
  return Formula(std::move(still));
}

/// V with a number in no special position for each part that depends on t alone, so that a term
/// shows which only a pulse switches on.
Formula with_clocks_running(const Formula& moving) {
  const formula::Expressions& written = moving.expressions();
  const std::vector<formula::NodeId> clocks =
      proof::clocks_of(written.graph, written.roots, written.variables - 1);
  return without_time(moving, [&](formula::NodeId id) -> std::optional<double> {
    const auto clock = std::ranges::lower_bound(clocks, id);
    if (clock == clocks.end() || *clock != id) return std::nullopt;
    return 0.37 + 0.11 * static_cast<double>(clock - clocks.begin());
  });
}

}  // namespace

Formula frozen_at(const Formula& moving, double time) {
  const formula::Expressions& written = moving.expressions();
  return without_time(moving, [&](formula::NodeId id) {
    const formula::Node& node = written.graph[id];
    const bool is_time = node.op == formula::Op::variable && node.number == written.variables - 1;
    return is_time ? std::optional(time) : std::nullopt;
  });
}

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

FormulaDrift::FormulaDrift(const Formula& potential, double beta, double horizon)
    : FormulaDrift(
          descent_formula(potential, potential.variables() - 1),
          Matrix(Matrix::Identity(potential.variables() - 1, potential.variables() - 1) / beta),
          horizon) {
  potential_ = potential;
  // Times in no special position, at which no factor is likely to vanish.
  for (const double share : {0.137, 0.862}) {
    require_continuous(frozen_at(potential, std::isfinite(horizon) ? share * horizon : share));
  }
  require_continuous(with_clocks_running(potential));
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

Constants FormulaDrift::proved_constants(const std::optional<Vector>& center) const {
  return potential_ ? proof::prove_moving_potential(*potential_, drift_, horizon_, center)
                    : proof::prove_drift(drift_, horizon_, center);
}

const Constants& FormulaDrift::constants() const {
  if (!constants_) constants_ = proved_constants({});
  return *constants_;
}

void FormulaDrift::declare(const Declared& declared) {
  constants_ = with_declared(proved_constants(declared.center), declared,
                             [this] { return proof::formula_suspect(drift_, -1, horizon_); });
}

std::shared_ptr<const Dynamics> field_dynamics(const Formula& values, Index dimension,
                                               Index first) {
  const formula::Expressions& written = values.expressions();
  formula::Expressions drift{{}, {}, static_cast<int>(dimension) + 1};
  formula::Graph& graph = drift.graph;
  const auto renumber = [&](formula::NodeId id) -> std::optional<formula::NodeId> {
    if (written.graph[id].op != formula::Op::variable) return std::nullopt;
    return graph.variable(static_cast<int>(first) + static_cast<int>(written.graph[id].number));
  };
  for (const formula::NodeId root : written.roots) {
    drift.roots.push_back(graph.scaled(-1, graph.import(written.graph, root, renumber)));
  }
  drift.roots.resize(dimension, graph.constant(0));
  return std::make_shared<FormulaDrift>(Formula(std::move(drift)),
                                        Matrix(Matrix::Zero(dimension, dimension)));
}

}  // namespace gaussgap
