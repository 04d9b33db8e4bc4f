#pragma once

#include <memory>
#include <vector>

#include "variational/lambert_flow.hpp"
#include "variational/mixture_pushes.hpp"

namespace gaussgap {

struct MixtureOptions {
  double tolerance = 0;
  MixtureSample sample;      ///< for the components' pushes on each other
  Index target_samples = 0;  ///< as in ExpectationRequest
};

/// The flow of an equally weighted mixture p of Gaussians: each component follows the Gaussian
/// flow's equation with grad V + grad log p / beta as its whole field. With one component it is the
/// Gaussian flow. Moving it is collective. The dynamics must have a potential and outlive it.
class MixtureFlow {
 public:
  MixtureFlow(const Dynamics& dynamics, const std::vector<Gaussian>& start, double duration,
              const MixtureOptions& options, const Communicator& ranks);
  ~MixtureFlow();

  /// The components at `time`, which must not fall. Throws ComputeError with the time.
  std::vector<Gaussian> advance_to(double time);
  /// Whether any push so far was sampled.
  bool sampled() const;
  void persist(State& state);

 private:
  struct Path;
  std::unique_ptr<Path> path_;
};

/// Components whose mixture has exactly the moments of `law`. Their means come in opposite pairs,
/// one pair a row of `normals`, and carry at most the fraction `spread` of the variance in any
/// direction. With an odd count one more sits in the middle. Every pair is set well apart along the
/// direction in which `curvature` is least, since a pair that lies across it is slow to part.
std::vector<Gaussian> split_gaussian(const Gaussian& law, const Matrix& curvature, Index count,
                                     Matrix normals, double spread);

}  // namespace gaussgap
