#pragma once

#include <memory>

#include "target/dynamics.hpp"

namespace gaussgap {

/// E D(X, time), for a diagonal D that varies.
struct MeanDiffusion {
  Vector diagonal;
  double error = 0;  ///< of its Euclidean norm
};

/// Finds the Expectations of one Dynamics under any Gaussian, by the cheapest accurate route: the
/// potential's own, an exact rule for a polynomial, term by term, adaptively in up to four
/// dimensions, and by quasi-Monte Carlo as a last resort.
/// Making one studies the target, so keep it. The dynamics must outlive it.
class ExpectationSolver {
 public:
  ExpectationSolver(const Dynamics& dynamics, Communicator ranks);
  ExpectationSolver(ExpectationSolver&&) noexcept;
  ~ExpectationSolver();

  /// Collective. Throws ComputeError, naming the point, if the field is not finite.
  Expectations operator()(const Gaussian& law, double time = 0,
                          const ExpectationRequest& request = {}) const;
  /// Local to a rank.
  MeanDiffusion diffusion(const Gaussian& law, double time, double tolerance) const;

 private:
  class Routes;
  std::unique_ptr<const Routes> routes_;
};

/// The root mean square of g - a, or of its affine part if the residual was not asked for.
double field_spread(const Expectations& field, const Gaussian& law);

/// The mean and the slope by the 2d-point rule on Cholesky's factor. The slope is not symmetrised,
/// and nothing is known of the errors. A field with kinks is averaged over `smear` standard
/// deviations about each point, since a flow may hold a point on a jump. Local to a rank.
Expectations cubature_expectations(const Dynamics& dynamics, const Gaussian& law, double time = 0,
                                   double smear = 0);

}  // namespace gaussgap
