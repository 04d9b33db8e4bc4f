#include "target/annealed.hpp"

#include "base/errors.hpp"
#include "formula/proof/time_range.hpp"
#include "formula/stable.hpp"
#include "target/formula_terms.hpp"

namespace gaussgap {
namespace {

/// 1 / beta on every axis, in the coordinates and then t.
Formula diffusion_at_beta(const Formula& beta, int dimension) {
  formula::Expressions diffusion{{}, {}, dimension + 1};
  const formula::NodeId copy =
      write_projected(diffusion.graph, beta, Vector::Unit(dimension + 1, dimension).transpose());
  diffusion.roots.assign(dimension, formula::stable_power(diffusion.graph, copy, -1));
  return Formula(std::move(diffusion));
}

}  // namespace

Annealed::Annealed(std::shared_ptr<const Dynamics> field, const Formula& beta, double horizon)
    : field_(std::move(field)),
      beta_(beta),
      diffusion_(diffusion_at_beta(beta, static_cast<int>(field_->dimension()))) {
  const formula::Expressions& written = beta.expressions();
  if (const auto time = proof::time_not_positive(written.graph, written.roots[0], {0, horizon})) {
    throw InputError("it must be positive and finite at all times, which fails near t = {:.6g}",
                     *time);
  }
}

void Annealed::diffusion(const PointsIn& /*points*/, double time, MatrixOut diagonals) const {
  diagonals.setConstant(1 / beta_(time));
}

}  // namespace gaussgap
