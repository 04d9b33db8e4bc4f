#include "fokker_planck/propagators/sparse_uniformization.hpp"

#include <cmath>

#include "fokker_planck/generator/wide_stencil.hpp"

namespace gaussgap::fokker_planck {
namespace {

/// Terms so many times their sum cost it two digits.
constexpr double most_cancellation = 100;
/// Poisson's weights underflow soon after this.
constexpr double most_mixed_jumps = 600;

double l1_norm(const Field& values) { return values.ranks().sum(values.vector().lpNorm<1>()); }

}  // namespace

void SparseUniformization::restart(RateSource source) {
  source_ = std::move(source);
  // Implicit steps restart it again and again with the same rates.
  filled_ = filled_ && !generator_->dynamics().depends_on_time();
}

void SparseUniformization::persist(State& state, Field& /*mass*/) {
  state.hint("rate", rate_);
  state.hint("headroom", headroom_);
  state.hint("step_jumps", step_jumps_);
  state.hint("jumps", jumps_);
}

double SparseUniformization::work_rate() const {
  // A sparse product takes about so many times as long as the stencil's.
  constexpr double slowness = 10;
  return slowness * rate_ * static_cast<double>(generator_->grid().size());
}

void SparseUniformization::prepare(const Field& like) {
  if (filled_) return;
  if (!matrix_) matrix_.emplace(*generator_->wide(), like);
  matrix_->fill(source_);
  PetscInt first = 0;
  check_petsc(MatGetOwnershipRange(matrix_->get(), &first, nullptr));
  speeds_.resize(like.box().size());
  for (PetscInt row = first; row < first + speeds_.size(); ++row) {
    PetscInt count = 0;
    const PetscInt* columns = nullptr;
    const PetscScalar* entries = nullptr;
    check_petsc(MatGetRow(matrix_->get(), row, &count, &columns, &entries));
    double exit = 0;
    double negative = 0;
    for (PetscInt i = 0; i < count; ++i) {
      (columns[i] == row ? exit : negative) -= std::min(entries[i], 0.0);
    }
    speeds_[row - first] = exit + negative;
    check_petsc(MatRestoreRow(matrix_->get(), row, &count, &columns, &entries));
  }
  filled_ = true;
}

double SparseUniformization::largest_speed(const Field& like) {
  prepare(like);
  return std::max(like.ranks().max(speeds_.size() > 0 ? speeds_.maxCoeff() : 0), 1e-300);
}

bool SparseUniformization::mix(Field& values, double rate, double length, double tail) const {
  constexpr int terms_between_looks = 4;
  const FlushSubnormals flush;
  const double mean = rate * length;
  const double size = l1_norm(values);
  const Vector paces = speeds_.cwiseMax(rate).cwiseInverse();
  Field power = values;
  Field paced = values.blank();
  Field change = values.blank();
  const OwnedVec in = view_of(paced);
  const OwnedVec out = view_of(change);
  double weight = std::exp(-mean);
  Vector sum = weight * power.vector();
  double all_terms = 0;
  for (int k = 1;; ++k) {
    paced.vector() = power.vector().cwiseProduct(paces);
    check_petsc(MatMult(matrix_->get(), in, out));
    weight *= mean / k;
    power.vector() += change.vector();
    sum += weight * power.vector();
    if (k % terms_between_looks != 0) continue;
    const double term = weight * l1_norm(power);
    all_terms += terms_between_looks * term;
    if (!(all_terms <= most_cancellation * size)) return false;
    // No power is more than twice the one before, and most are hardly larger.
    if (k > mean + 1 && term * k / (k - mean) <= tail * size / 4) break;
  }
  values.vector() = sum;
  return true;
}

double SparseUniformization::step(Field& mass, double age, double duration, double most_jumps) {
  const double largest = largest_speed(mass);
  const Vector sizes = mass.vector().cwiseAbs();
  const double negligible =
      1e-6 * std::min(budget_.tolerance, 1e-9) / static_cast<double>(generator_->grid().size());
  const double needed = mass.ranks().max(
      sizes.size() > 0 ? (sizes.array() > negligible).select(speeds_, 0.0).maxCoeff() : 0);
  for (int attempt = 0; attempt < 60; ++attempt) {
    rate_ = std::clamp(headroom_ * needed, 1e-6 * largest, largest);
    const double limit = std::min(step_jumps_, most_jumps);
    const double pieces = std::max(std::ceil(rate_ * duration / limit), 1.0);
    const double length = pieces > 1e6 ? limit / rate_ : duration / pieces;
    const double allowed = std::clamp(budget_.share(age, length) / 4, 1e-15, 1e-11);
    Field next = mass;
    if (!mix(next, rate_, length, allowed)) {
      step_jumps_ = rate_ * length / 2;
      continue;
    }
    const double delayed =
        mass.ranks().sum((speeds_.array() > rate_).select(next.vector().cwiseAbs(), 0.0).sum());
    if (delayed * (1 + rate_ * length) > allowed) {
      headroom_ *= 2;
      continue;
    }
    if (l1_norm(next) > most_cancellation) break;
    next.normalise();
    mass = std::move(next);
    jumps_ += rate_ * length;
    headroom_ = std::max(0.95 * headroom_, 1.2);
    if (pieces > 1) step_jumps_ = std::min(1.1 * step_jumps_, most_mixed_jumps);
    return length;
  }
  throw ComputeError(
      "at t = {:g} the density is too narrow for the cells along a direction without noise", age);
}

void SparseUniformization::exponentiate(Field& values, double length) {
  const double rate = largest_speed(values);
  for (double left = length; left > 0;) {
    const double piece = left / std::ceil(rate * left / step_jumps_);
    if (mix(values, rate, piece, 1e-15)) {
      left -= piece;
    } else if ((step_jumps_ /= 2) < 1) {
      throw ComputeError("the exponential of the generator is not finite");
    }
  }
}

void SparseUniformization::multiply(Field& values) {
  prepare(values);
  Field given = values;
  check_petsc(MatMult(matrix_->get(), view_of(given), view_of(values)));
}

}  // namespace gaussgap::fokker_planck
