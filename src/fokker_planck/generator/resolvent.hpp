#pragma once

#include "fokker_planck/generator/front.hpp"
#include "fokker_planck/generator/rates.hpp"

namespace gaussgap::fokker_planck {

/// What a Resolvent on a grid takes on all ranks together. Times are one core's, in nanoseconds.
struct EliminationCost {
  double factorisation = 0;
  double solve = 0;
  double bytes = 0;

  explicit EliminationCost(const Grid& grid);
  /// Whether the factors fit in part of this memory and take no more than minutes.
  bool feasible(double memory_bytes) const {
    return bytes < 0.6 * memory_bytes && factorisation < 3e11;
  }
};

/// (shift I - A)^-1, by nested dissection without subtractions: masses stay non-negative and each
/// is accurate relative to itself, however stiff or metastable A is. A general sparse LU loses
/// both once the shift is below the rounding of the diagonal.
///
/// Each rank eliminates the inside of its own slab; the planes between the slabs follow in turn.
/// Every call is collective.
class Resolvent {
 public:
  /// `rates` are the slab_rates() of `like`.
  Resolvent(const Rates& rates, double shift, const Field& like);

  double shift() const { return shift_; }
  /// In place, on a field divided as `like`.
  void solve(Field& values);

 private:
  class Elimination;

  /// The states of a plane, followed on a circle by those of the grid's first plane.
  std::vector<Index> joint(Index plane) const;
  void send(std::vector<double> values, int rank);
  std::vector<double> receive(std::size_t count, int rank);
  void send_values(const std::vector<Index>& states, int rank);
  void receive_values(const std::vector<Index>& states, int rank, bool adding);

  double shift_;
  Communicator ranks_;
  Patch patch_;
  Box own_;
  bool circle_ = false;
  int previous_ = MPI_PROC_NULL;
  int next_ = MPI_PROC_NULL;
  std::vector<Index> lower_joint_;  ///< shared with the previous rank
  std::vector<Index> upper_joint_;  ///< shared with the next
  std::vector<FrontFactors> inside_;
  FrontFactors first_plane_;
  std::vector<double> values_;
  std::vector<double> work_;
  std::vector<double> sent_to_self_;
};

}  // namespace gaussgap::fokker_planck
