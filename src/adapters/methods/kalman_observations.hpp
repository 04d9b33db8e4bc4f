#pragma once

#include "experiment/method.hpp"
#include "variational/kalman_update.hpp"

namespace gaussgap {

/// The observation model of [kalman], with its data in order of time.
class KalmanObservations {
 public:
  KalmanObservations(const Table& table, const Problem& problem);

  Index count() const { return times_.size(); }
  Index values_a_row() const { return formulas_.outputs(); }
  double time(Index row) const { return times_[row]; }
  /// Throws ComputeError with the time.
  KalmanUpdate update(const FactoredGaussian& prior, Index row) const;

 private:
  void read_data(const Table& table);

  Formula formulas_;
  Matrix noise_;
  std::vector<Index> angles_;
  Vector times_;
  Matrix values_;  ///< NaN where one is missing
};

}  // namespace gaussgap
