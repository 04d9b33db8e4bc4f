#pragma once

#include "experiment/method.hpp"
#include "variational/kalman_update.hpp"

namespace gaussgap {

/// The observation model of [kalman], with its data in order of time.
class KalmanObservations {
 public:
  KalmanObservations(const Table& table, const Problem& problem);
  KalmanObservations(const KalmanObservations&) = delete;  // Its sensor points back to it.

  Index count() const { return times_.size(); }
  Index values_a_row() const { return formulas_.outputs(); }
  double time(Index row) const { return times_[row]; }
  /// Conditions `law` on a row, and returns its log likelihood. Throws ComputeError with the time.
  double update(FactoredGaussian& law, Index row);
  /// Of the last update.
  const Vector& innovation() const { return update_.innovation(); }

 private:
  Sensor read_sensor(const Table& table);
  void read_data(const Table& table);

  Formula formulas_;
  KalmanUpdate update_;
  Vector times_;
  Matrix values_;  ///< NaN where one is missing
  Index row_ = 0;  ///< the one in use
  Vector observed_;
};

}  // namespace gaussgap
