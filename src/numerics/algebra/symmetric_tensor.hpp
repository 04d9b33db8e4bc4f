#pragma once

#include <functional>
#include <vector>

#include "numerics/algebra/linear_algebra.hpp"
#include "numerics/special/binomial.hpp"

namespace gaussgap {

/// A sum of weighted outer powers w u (x) ... (x) u, of order 3 or more. It holds each entry whose
/// indices rise once, in slices that share all indices but the first and the last.
class SymmetricTensor {
 public:
  /// With a `stride` above 1 it is a sample: of the slices whose shared indices differ, it keeps
  /// every stride-th, which then stands for those left out.
  SymmetricTensor(Index dimension, int order, Index stride = 1);

  /// How many entries a whole tensor holds.
  static double entries(Index dimension, int order) {
    return binomial(dimension - 1 + order, order);
  }

  /// Adds one power for each row u of `rows`.
  void add_powers(const PointsIn& rows, const Eigen::Ref<const Vector>& weights);
  /// Collective.
  void sum_over(const Communicator& ranks) { ranks.sum_in_place(values_); }

  /// Visits each held entry with its square times the number of entries that it stands for, so that
  /// these sum to the squared Frobenius norm.
  void for_each_square(const std::function<void(std::span<const Index>, double)>& visit) const;
  /// The sum of T_i... T_j... over the other indices, for a tensor that is no sample.
  Matrix contraction() const;
  /// Every entry of a tensor of order 3: T_ijk is in row i and column j + k dimension.
  Matrix unfolded() const;

 private:
  /// Visits each held entry with its rising indices, and the number of slices that its own stands
  /// for.
  template <class Visit>
  void for_each_entry(Visit visit) const;

  struct Slice {
    std::vector<Index> shared;
    Index stands_for;
    Index offset;
  };

  Index dimension_;
  std::vector<Slice> slices_;
  std::vector<double> values_;
};

}  // namespace gaussgap
