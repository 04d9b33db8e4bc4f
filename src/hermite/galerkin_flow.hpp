#pragma once

#include "hermite/ridge_product.hpp"
#include "numerics/ode/switching_integrator.hpp"

namespace gaussgap::hermite {

/// The density of the Gaussian `frame` times a sum of Hermite polynomials in its standard
/// coordinates.
struct Expansion {
  FactoredGaussian frame;
  Matrix metric;  ///< inv(L' L) for the frame's factor L, which measures gradients
  Vector coefficients;
  int degree;
};

/// The Fokker-Planck equation from a Gaussian, projected on the polynomials up to one degree in the
/// frame of the Gaussian flow. Collective; the ridges and the indices must outlive it.
class GalerkinFlow final : private OdeSystem {
 public:
  /// Of the frame, in its standard deviations, and of the coefficients beside their largest.
  static constexpr double frame_tolerance = 1e-7;
  static constexpr double coefficient_tolerance = 1e-4;

  GalerkinFlow(const RidgeSum& ridges, double beta, const MultiIndices& indices, int degree,
               const Gaussian& start, double end_time, const Communicator& ranks);

  /// Times must not fall. Throws ComputeError if the coefficients diverge or are too stiff.
  Expansion advance_to(double time);
  void persist(State& state);

 private:
  void rate(double time, const Vector& state, Vector& rate) override;
  void begin_step(const Vector& state) override;
  void in_tolerances(const Vector& state, VectorOut change) const override;
  std::unique_ptr<Linearisation> linearise(double time, const Vector& state) override;

  FactoredGaussian frame_of(const Vector& state) const;
  /// The fit of the whole potential. This rank's ridges also go to `visitor`.
  WhitenedFit fit_of(const FactoredGaussian& frame, int order,
                     const std::function<void(const Ridges&)>& visitor) const;

  const RidgeSum& ridges_;
  double beta_;
  const MultiIndices& indices_;
  int degree_;
  Index size_;
  Index count_;  ///< of the coefficients, which follow the mean and the factor in the state
  Communicator ranks_;
  RidgeProduct product_;
  SwitchingIntegrator integrator_;
  double rates_left_;
  Matrix gradients_, flux_;
  Matrix metric_, curvature_;  ///< at the last rate
  Matrix whitener_;            ///< at the start of the step, in tolerances
  double allowed_ = 0;         ///< the error of a coefficient in this step
};

/// About the multiplications in one rate of a GalerkinFlow.
double work_of_rate(const RidgeSum& ridges, Index dimension, int degree);

Moments moments_of(const Expansion& expansion, const MultiIndices& indices);

}  // namespace gaussgap::hermite
