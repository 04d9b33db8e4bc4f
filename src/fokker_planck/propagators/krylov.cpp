#include "fokker_planck/propagators/krylov.hpp"

#include <slepcmfn.h>

#include <cmath>

#include "fokker_planck/generator/petsc_operators.hpp"
#include "fokker_planck/resolvent/resolvent.hpp"

namespace gaussgap::fokker_planck {

/// exp(h A) applied by one MFN.
class KrylovSteps::Action {
 public:
  Action(const Generator& generator, PropagatorKind propagator, const Field& like)
      : matrix_(assemble_generator(generator, like)) {
    const MPI_Comm ranks = like.ranks().get();
    Field diagonal = like.blank();
    const OwnedVec view = view_of(diagonal);
    check_petsc(MatGetDiagonal(matrix_, view));
    check_petsc(VecNorm(view, NORM_INFINITY, &largest_exit_));
    check_petsc(MFNCreate(ranks, solver_.out()));
    check_petsc(FNCreate(ranks, exponential_.out()));
    check_petsc(FNSetType(exponential_, FNEXP));
    if (propagator == PropagatorKind::shift_invert) {
      use_resolvent(like);
    } else {
      check_petsc(MFNSetFN(solver_, exponential_));
    }
    check_petsc(MFNSetOperator(solver_, matrix_));
    check_petsc(
        MFNSetType(solver_, propagator == PropagatorKind::expokit ? MFNEXPOKIT : MFNKRYLOV));
    // SLEPc's default of 30 vectors is several times slower here.
    check_petsc(
        MFNSetDimensions(solver_, static_cast<PetscInt>(std::min<Index>(10, like.grid().size()))));
    check_petsc(MFNSetFromOptions(solver_));
  }

  double largest_exit() const { return largest_exit_; }

  /// Whether the solver converged.
  bool apply(Field& in, double length, double tolerance, Field& out) {
    if (links_) {
      aim_resolvent(in, length);
    } else {
      check_petsc(FNSetScale(exponential_, length, 1));
    }
    check_petsc(MFNSetTolerances(solver_, tolerance, links_ ? 12 : 200));
    check_petsc(MFNSolve(solver_, view_of(in), view_of(out)));
    MFNConvergedReason reason{};
    check_petsc(MFNGetConvergedReason(solver_, &reason));
    return reason > 0;
  }

 private:
  using OwnedFunction = PetscHandle<FN, FNDestroy>;

  /// With R = shift (shift I - A)^-1, exp(h A) = exp(h shift (R - I) / R).
  void use_resolvent(const Field& like) {
    links_.emplace(matrix_, like.ranks());
    matrix_ = shell_matrix(
        like, [this](Field& values) { resolvent_->apply(values, Resolvent::finest_tolerance); });
    std::array<PetscScalar, 2> denominator{1, 0};
    check_petsc(FNCreate(like.ranks().get(), exponent_.out()));
    check_petsc(FNSetType(exponent_, FNRATIONAL));
    check_petsc(FNRationalSetDenominator(exponent_, 2, denominator.data()));
    check_petsc(FNCreate(like.ranks().get(), composition_.out()));
    check_petsc(FNSetType(composition_, FNCOMBINE));
    check_petsc(FNCombineSetChildren(composition_, FN_COMBINE_COMPOSE, exponent_, exponential_));
    check_petsc(MFNSetFN(solver_, composition_));
  }

  void aim_resolvent(const Field& like, double length) {
    if (!resolvent_ || std::abs(std::log(length * resolvent_->shift() / 10)) > 1.2) {
      // MFN measures all cells alike, which a floor of 1 does too.
      resolvent_.emplace(*links_, 10 / length, Preconditioner::elimination, like, 1);
    }
    const double product = length * resolvent_->shift();
    std::array<PetscScalar, 2> numerator{product, -product};
    check_petsc(FNRationalSetNumerator(exponent_, 2, numerator.data()));
  }

  double largest_exit_ = 0;
  std::optional<Links> links_;
  std::optional<Resolvent> resolvent_;
  OwnedMat matrix_;
  OwnedFunction exponential_;
  OwnedFunction exponent_;
  OwnedFunction composition_;
  PetscHandle<MFN, MFNDestroy> solver_;
};

KrylovSteps::KrylovSteps(const Generator& generator, PropagatorKind propagator, ErrorBudget budget,
                         const Field& like)
    : action_(std::make_unique<Action>(generator, propagator, like)),
      signed_(generator.is_signed()),
      budget_(budget),
      longest_step_(budget.horizon) {
  if (propagator == PropagatorKind::shift_invert) return;
  const double rate = action_->largest_exit();
  if (rate * budget.horizon > 1e9) {
    throw InputError(
        "exit rates reach {:.2g}, which is too stiff for a Krylov propagator up to t = {:g}; "
        "use propagator = \"automatic\"",
        rate, budget.horizon);
  }
  // The projected matrix grows with every restart, and its exponential soon costs the most.
  longest_step_ = std::min(longest_step_, 100 / rate);
}

KrylovSteps::~KrylovSteps() = default;

double KrylovSteps::step(Field& mass, double age, double duration) {
  Field next = mass.blank();
  double length = duration / std::ceil(duration / longest_step_);
  for (int attempt = 0; attempt < 24; ++attempt, length /= 3) {
    // MFN's tolerance is for an estimate in the 2-norm.
    const double allowed = std::max(budget_.share(age, length), 1e-12);
    const bool converged = action_->apply(mass, length, allowed / 100, next);
    if (!signed_) next.vector() = next.vector().cwiseMax(0);
    if (converged && std::abs(next.total() - 1) <= allowed) {
      mass = std::move(next);
      mass.normalise();
      return length;
    }
  }
  throw ComputeError("SLEPc's MFN does not converge at t = {:g}; use propagator = \"automatic\"",
                     age);
}

}  // namespace gaussgap::fokker_planck
