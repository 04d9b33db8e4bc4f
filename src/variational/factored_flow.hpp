#pragma once

#include <memory>

#include "gaussian/whitened.hpp"
#include "target/dynamics.hpp"

namespace gaussgap {

/// The Gaussian flow under cubature, in square-root form: the start's factor is carried along apart
/// from the variance that noise adds. So the covariance may be singular, or have widths that differ
/// by more than a covariance's digits can hold. Local to a rank; the dynamics must outlive it.
class FactoredFlow {
 public:
  FactoredFlow(const Dynamics& dynamics, const FactoredGaussian& start, double start_time,
               double end_time, double tolerance);
  ~FactoredFlow();

  /// With a lower triangular factor. Times must not fall. Throws ComputeError with the time.
  FactoredGaussian advance_to(double time);

 private:
  class Path;
  std::unique_ptr<Path> path_;
};

}  // namespace gaussgap
