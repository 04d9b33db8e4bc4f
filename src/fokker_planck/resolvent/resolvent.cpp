#include "fokker_planck/resolvent/resolvent.hpp"

#include <cmath>

#include "fokker_planck/generator/petsc_operators.hpp"
#include "fokker_planck/generator/wide_stencil.hpp"

namespace gaussgap::fokker_planck {
namespace {

/// Late in a flow, all vectors lie near the few modes that are still alive.
constexpr std::size_t most_solutions_kept = 8;
constexpr PetscInt gmres_restart = 20;
constexpr PetscInt most_iterations = 200;
/// A residual is rounded, so one solve of it cannot give many more digits.
constexpr double reduction_per_solve = 1e-10;
/// The KSP's norm understates the error, so it aims lower than the tolerance, and lower each time.
constexpr double goal_share = 0.01;

/// The value of one of PETSc's options, or nothing.
std::string option_text(const char* name) {
  std::array<char, 256> text{};
  check_petsc(PetscOptionsGetString(nullptr, nullptr, name, text.data(), text.size(), nullptr));
  return text.data();
}

/// The one of our preconditioners that PETSc's options ask for, or nothing if they ask for another.
std::optional<Preconditioner> preconditioner_asked(Preconditioner usual) {
  const std::string type = option_text("-pc_type");
  if (type.empty()) return usual;
  if (type == PCSHELL) return Preconditioner::elimination;
  if (type == PCMG) return Preconditioner::multigrid;
  return std::nullopt;
}

double norm_of(Vec vector) {
  PetscReal norm = 0;
  check_petsc(VecNorm(vector, NORM_2, &norm));
  return norm;
}

}  // namespace

ResolventCost::ResolventCost(const Grid& grid, Preconditioner kind) : preconditioner(kind) {
  if (kind == Preconditioner::elimination) {
    const EliminationCost cost(grid);
    set_up = cost.factorisation;
    solve = cost.solve;
    bytes = cost.bytes;
    return;
  }
  const auto cells = static_cast<double>(grid.size());
  const auto links = static_cast<double>(2 * grid.dimension());
  set_up = 100 * links * cells;
  solve = 50 * links * cells;
  bytes = (700 + 60 * links) * cells;
}

std::optional<ResolventCost> ResolventCost::within(double memory_bytes, const Grid& grid) {
  if (EliminationCost(grid).feasible(memory_bytes)) {
    return ResolventCost(grid, Preconditioner::elimination);
  }
  const ResolventCost multigrid(grid, Preconditioner::multigrid);
  return multigrid.bytes < 0.8 * memory_bytes ? std::optional(multigrid) : std::nullopt;
}

ResolventCost ResolventCost::or_quicker(const Grid& grid) const {
  constexpr double solves_per_shift = 30;
  // Elimination cannot stall, which is worth some time.
  constexpr double least_gain = 4;
  const auto time = [](const ResolventCost& cost) {
    return cost.set_up + solves_per_shift * cost.solve;
  };
  const ResolventCost multigrid(grid, Preconditioner::multigrid);
  return least_gain * time(multigrid) < time(*this) ? multigrid : *this;
}

std::optional<ResolventCost> resolvent_cost(const Generator& generator, double memory_bytes) {
  if (generator.wide() == nullptr) return ResolventCost::within(memory_bytes, generator.grid());
  // The separators of elimination are as thick as the longest link.
  const auto thickness = static_cast<double>(generator.wide()->longest_link());
  const double growth = thickness * thickness;
  std::optional<ResolventCost> cost =
      ResolventCost::within(memory_bytes / growth, generator.grid());
  if (!cost || cost->preconditioner == Preconditioner::multigrid) {
    return generator.is_signed() ? std::nullopt : cost;
  }
  cost->set_up *= growth * thickness;
  cost->solve *= growth;
  cost->bytes *= growth;
  return cost;
}

Links links_of(const Generator& generator, const Field& like) {
  return {assemble_generator(generator, like), like.ranks()};
}

bool Resolvent::is_direct(Preconditioner usual) {
  const std::string method = option_text("-ksp_type");
  return preconditioner_asked(usual) == Preconditioner::elimination &&
         (method.empty() || method == KSPPREONLY);
}

Resolvent::Resolvent(const Links& links, double shift, Preconditioner usual, const Field& typical,
                     double floor)
    : links_(&links),
      shift_(shift),
      direct_(is_direct(usual)),
      scales_(links.size_with_ghosts(), 1.0),
      masses_(scales_.size()) {
  if (!direct_) {
    std::ranges::transform(typical.values(), scales_.begin(),
                           [&](double mass) { return std::sqrt(std::max(mass, 0.0) + floor); });
    links.fetch_ghosts(scales_);
  }
  const Index size = links.size();
  operator_ = gaussgap::shell_matrix(links.ranks(), size, size, [this, size](auto* in, auto* out) {
    for (Index i = 0; i < size; ++i) masses_[i] = in[i] * scales_[i];
    links_->net_inflows(masses_, out);
    for (Index i = 0; i < size; ++i) out[i] = (shift_ * masses_[i] - out[i]) / scales_[i];
  });
  given_ = new_vector();
  solution_ = new_vector();
  const std::optional<Preconditioner> asked = preconditioner_asked(usual);
  const Preconditioner kind = asked.value_or(usual);
  if (asked != Preconditioner::elimination) assembled_ = links.shifted_matrix(shift, scales_);
  if (!asked) declare_slow_vector();
  make_preconditioner(kind, typical);
  make_solver(asked.has_value());
}

OwnedVec Resolvent::new_vector() const {
  OwnedVec vector;
  check_petsc(MatCreateVecs(operator_, vector.out(), nullptr));
  return vector;
}

// PETSc's algebraic multigrids would take it to be constant.
void Resolvent::declare_slow_vector() {
  std::vector<double> scaled_typical(scales_.begin(), scales_.begin() + links_->size());
  const OwnedVec slow = new_vector();
  check_petsc(VecCopy(gaussgap::view_of(scaled_typical, links_->ranks()), slow));
  check_petsc(VecNormalize(slow, nullptr));
  const std::array<Vec, 1> vectors{slow};
  PetscHandle<MatNullSpace, MatNullSpaceDestroy> space;
  check_petsc(
      MatNullSpaceCreate(links_->ranks().get(), PETSC_FALSE, 1, vectors.data(), space.out()));
  check_petsc(MatSetNearNullSpace(assembled_, space));
}

void Resolvent::make_preconditioner(Preconditioner kind, const Field& typical) {
  check_petsc(PCCreate(links_->ranks().get(), preconditioner_.out()));
  if (kind == Preconditioner::multigrid) {
    if (!option_text("-pc_mg_levels").empty()) {
      throw ComputeError("the multigrid chooses its own levels, so leave out -pc_mg_levels");
    }
    check_petsc(PCSetOperators(preconditioner_, operator_, assembled_));
    multigrid_.emplace(*links_, shift_, typical, scales_, assembled_, preconditioner_);
    return;
  }
  check_petsc(PCSetOperators(preconditioner_, operator_, operator_));
  elimination_.emplace(*links_, shift_, typical.grid(), typical.box());
  make_shell(preconditioner_, "elimination without subtractions", [this](auto* in, auto* out) {
    if (direct_) return elimination_->solve(in, out);
    for (Index i = 0; i < links_->size(); ++i) out[i] = in[i] * scales_[i];
    elimination_->solve(out, out);
    for (Index i = 0; i < links_->size(); ++i) out[i] /= scales_[i];
  });
}

void Resolvent::make_solver(bool own_preconditioner) {
  check_petsc(KSPCreate(links_->ranks().get(), solver_.out()));
  check_petsc(own_preconditioner ? KSPSetPC(solver_, preconditioner_)
                                 : KSPSetOperators(solver_, operator_, assembled_));
  check_petsc(KSPSetType(solver_, direct_ ? KSPPREONLY : KSPGMRES));
  check_petsc(KSPGMRESSetRestart(solver_, gmres_restart));
  // Behind a high barrier, the Krylov vectors are nearly parallel.
  check_petsc(KSPGMRESSetCGSRefinementType(solver_, KSP_GMRES_CGS_REFINE_ALWAYS));
  check_petsc(KSPSetTolerances(solver_, reduction_per_solve, 0, PETSC_DEFAULT, most_iterations));
  check_petsc(KSPSetFromOptions(solver_));
  check_petsc(KSPSetUp(solver_));
  if (option_text("-pc_type") == PCGAMG) {
    PC algebraic = nullptr;
    check_petsc(KSPGetPC(solver_, &algebraic));
    smooth_by_gauss_seidel(algebraic);
  }
  KSPNormType norm{};
  check_petsc(KSPGetNormType(solver_, &norm));
  solver_sees_error_ =
      own_preconditioner && norm == KSP_NORM_PRECONDITIONED && option_text("-ksp_atol").empty();
}

void Resolvent::apply(Field& values, double tolerance) {
  const FlushSubnormals flush;
  const std::span<double> masses = values.values();
  PetscScalar* given = nullptr;
  check_petsc(VecGetArrayWrite(given_, &given));
  for (std::size_t i = 0; i < masses.size(); ++i) given[i] = masses[i] / scales_[i];
  check_petsc(VecRestoreArrayWrite(given_, &given));
  if (direct_) {
    check_petsc(KSPSolve(solver_, given_, solution_));
  } else {
    iterate(std::max(tolerance, finest_tolerance) * std::max(norm_of(given_), 1.0));
  }
  // Small masses would underflow if elimination were given them times a tiny shift.
  const double factor = direct_ ? shift_ : 1;
  const PetscScalar* solution = nullptr;
  check_petsc(VecGetArrayRead(solution_, &solution));
  for (std::size_t i = 0; i < masses.size(); ++i) masses[i] = factor * solution[i] * scales_[i];
  check_petsc(VecRestoreArrayRead(solution_, &solution));
}

// The first guess is that R leaves alone whatever it has not been given before.
void Resolvent::iterate(double tolerance) {
  OwnedVec new_part = new_vector();
  OwnedVec image = new_vector();
  check_petsc(VecCopy(given_, new_part));
  for (const auto& [known, known_image] : solved_) {
    PetscScalar share = 0;
    check_petsc(VecDot(new_part, known, &share));
    check_petsc(VecAXPY(new_part, -share, known));
    check_petsc(VecAXPY(image, share, known_image));
  }
  check_petsc(VecWAXPY(solution_, 1, image, new_part));
  refine(tolerance);

  const double size = norm_of(new_part);
  if (size < 100 * tolerance || solved_.size() == most_solutions_kept) return;
  check_petsc(VecScale(new_part, 1 / size));
  check_petsc(VecAXPBY(image, 1 / size, -1 / size, solution_));
  solved_.emplace_back(std::move(new_part), std::move(image));
}

// One application of the preconditioner can miss an error between wells, where a small error at
// the barrier cancels it, and a Krylov method makes just such errors. A second one shows it.
double Resolvent::estimate_error(Vec residual) const {
  const OwnedVec first = new_vector();
  const OwnedVec rest = new_vector();
  const OwnedVec second = new_vector();
  check_petsc(PCApply(preconditioner_, residual, first));
  check_petsc(MatResidual(operator_, residual, first, rest));
  check_petsc(PCApply(preconditioner_, rest, second));
  return norm_of(first) + norm_of(second);
}

void Resolvent::refine(double tolerance) {
  const OwnedVec residual = new_vector();
  const OwnedVec correction = new_vector();
  const auto find_residual = [&] {
    check_petsc(MatMult(operator_, solution_, residual));
    check_petsc(VecAXPBY(residual, shift_, -1, given_));
  };
  find_residual();
  double before = HUGE_VAL;
  for (double reached = tolerance;;) {
    if (solver_sees_error_) {
      check_petsc(KSPSetTolerances(solver_, PETSC_DEFAULT, goal_share * reached, PETSC_DEFAULT,
                                   PETSC_DEFAULT));
    }
    check_petsc(KSPSolve(solver_, residual, correction));
    check_petsc(KSPGetResidualNorm(solver_, &reached));
    reached = std::min(reached, tolerance);
    check_petsc(VecAXPY(solution_, 1, correction));
    find_residual();
    const double error = estimate_error(residual);
    if (error <= tolerance) return;
    if (!(error < std::exchange(before, error) / 2)) {
      const char* reason = nullptr;
      check_petsc(KSPGetConvergedReasonString(solver_, &reason));
      throw NoConvergence(
          "the iterations for the resolvent with the shift {:.2g} stall at an error of {:.1g}, "
          "where {:.1g} is needed (PETSc's KSP ended with {})",
          shift_, error, tolerance, reason);
    }
  }
}

}  // namespace gaussgap::fokker_planck
