#pragma once

#include <memory>
#include <vector>

#include "gaussian/gaussian.hpp"

// Proved counterparts of Expectations. Every error here covers tails, truncation and rounding.
namespace gaussgap {

/// The Gaussians N(m(s), Sigma(s)) for -1 <= s <= 1. The stored coefficients of the powers of s
/// define the path exactly. With one coefficient each it stands still.
struct GaussianPath {
  std::vector<Vector> mean;
  std::vector<Matrix> covariance;
  double middle_time = 0;  ///< the dynamics' own time at s = 0
  double half_length = 0;  ///< in time
};

/// Part of a path, on which Sigma(s) lies between 1 - stretch and 1 + stretch times the covariance
/// of `middle`, and also between those multiples of the matrix that its principal axes make up.
struct Slab {
  double from = 0;
  double to = 0;
  Gaussian middle;
  double stretch = 0;
  /// At least the ratio of the greatest such multiple to the least, at any one s.
  double skew = 1;
};

/// Polynomials in s near a(s) and H(s) of the fit g = a + H (x - m) + r.
struct AffineFit {
  std::vector<Vector> mean;
  std::vector<Matrix> slope;
  /// At least sqrt(|a - mean|^2 + tr((H - slope) Sigma (H - slope)')) at every s; may be infinite.
  double error = 0;
  /// False if a limit on work set the error, which a shorter path would not lower.
  bool shorter_helps = true;
  /// The work that it took, where 1 is as much as a step of a flow should.
  double effort = 0;
};

/// What is proved of the field g (grad V, or minus the drift) along one path.
class EnclosedField {
 public:
  virtual ~EnclosedField() = default;

  virtual const AffineFit& fit() const = 0;
  /// For each principal axis u of the slab's middle, at least E (u . r)^2 at every s of the slab.
  /// It nears the true value as the slab and the fit's error shrink. Collective.
  virtual Vector residual_squares(const Slab& slab) const = 0;
};

/// Encloses the field of one target. Making one studies the target, so keep it.
class FieldEncloser {
 public:
  virtual ~FieldEncloser() = default;

  /// Aims at errors below `slack`, in the fit and in the residual's root mean square. Where the
  /// path is too long for that it returns quickly with a larger error, and the caller halves the
  /// path. The path must outlive the result. Collective.
  virtual std::unique_ptr<EnclosedField> along(const GaussianPath& path, double slack) const = 0;
  /// About how fast the bounds on the residual loosen, relatively, with a slab's stretch.
  virtual double stretch_cost() const { return 0; }
};

}  // namespace gaussgap
