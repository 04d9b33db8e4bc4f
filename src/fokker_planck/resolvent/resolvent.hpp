#pragma once

#include <optional>

#include "fokker_planck/generator/rates.hpp"
#include "fokker_planck/resolvent/elimination.hpp"
#include "fokker_planck/resolvent/multigrid.hpp"

namespace gaussgap::fokker_planck {

enum class Preconditioner { elimination, multigrid };

/// What a Resolvent on a grid takes on all ranks together. Times are one core's, in nanoseconds.
struct ResolventCost {
  Preconditioner preconditioner;
  double set_up = 0;
  double solve = 0;
  double bytes = 0;

  ResolventCost(const Grid& grid, Preconditioner kind);
  /// Elimination if its factors are feasible, else multigrid if that fits, and else nothing.
  static std::optional<ResolventCost> within(double memory_bytes, const Grid& grid);
  /// This, or multigrid if that would take a small part of the time.
  ResolventCost or_quicker(const Grid& grid) const;
};

/// ResolventCost::within() for any generator, whose stencil may be wide.
std::optional<ResolventCost> resolvent_cost(const Generator& generator, double memory_bytes);

/// The links of a generator at time 0, among the cells of `like`. Collective.
Links links_of(const Generator& generator, const Field& like);

/// R = shift (shift I - A)^-1, by a KSP. Elimination solves at once, and multigrid iterates.
/// PETSc's options may ask for either of them, as `-pc_type shell` and `mg`, or for any other KSP
/// and PC. Those can stop far from the solution of a metastable chain, so one of our two then
/// estimates the error, and the solve is repeated on the residual. Every call is collective.
class Resolvent {
 public:
  /// Errors are measured in the 2-norm of mass / sqrt(typical + floor), so that the tails count.
  /// Multigrid is fitted to the flow from the `typical` masses. The links must outlive this.
  Resolvent(const Links& links, double shift, Preconditioner usual, const Field& typical,
            double floor);
  Resolvent(const Resolvent&) = delete;
  Resolvent& operator=(const Resolvent&) = delete;

  /// Whether PETSc's options leave a solve to elimination alone, which is exact for any shift.
  static bool is_direct(Preconditioner usual);
  /// The floor for masses: each cell is right beside its own, down to tails of 1e-12 in all.
  static double tail_floor(const Grid& grid) { return 1e-12 / static_cast<double>(grid.size()); }
  /// The least tolerance that iterations can meet.
  static constexpr double finest_tolerance = 2e-14;

  double shift() const { return shift_; }
  /// In place. Iterations make the error smaller than `tolerance`, times the norm of the values if
  /// that is above 1, or throw NoConvergence.
  void apply(Field& values, double tolerance);

 private:
  void declare_slow_vector();
  void make_preconditioner(Preconditioner kind, const Field& typical);
  void make_solver(bool own_preconditioner);
  OwnedVec new_vector() const;
  void iterate(double tolerance);
  double estimate_error(Vec residual) const;
  void refine(double tolerance);

  const Links* links_;
  double shift_;
  bool direct_;
  std::vector<double> scales_;  ///< PETSc's vectors hold the masses divided by these
  std::vector<double> masses_;
  OwnedMat operator_;
  OwnedMat assembled_;
  std::optional<Elimination> elimination_;
  std::optional<Multigrid> multigrid_;
  PetscHandle<PC, PCDestroy> preconditioner_;
  PetscHandle<KSP, KSPDestroy> solver_;
  bool solver_sees_error_ = false;  ///< whether the KSP's norm is near the error
  OwnedVec given_;
  OwnedVec solution_;
  /// An orthonormal basis of the vectors given so far, each with its image under R.
  std::vector<std::pair<OwnedVec, OwnedVec>> solved_;
};

}  // namespace gaussgap::fokker_planck
