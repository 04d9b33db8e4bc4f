#pragma once

#include "comparison/continuum/whitened.hpp"
#include "grid/panel_mesh.hpp"

namespace gaussgap::continuum {

/// Brackets W2 between a law on a mesh and any Gaussian. With X and Y centred, the squared distance
/// is their moments less 2 max E<X, Y>. The quantile couplings of the mesh's marginals bound that
/// maximum above, and the Knothe-Rosenblatt coupling below. They agree in one dimension, and are
/// closest when the mesh's axes are those of Whitened.
class MeshBracket {
 public:
  /// The law is that of `basis` u and a shift, for u on the mesh. `moments` are its own, with what
  /// lies beyond the mesh. `error` is the mesh's, as a share of the variance.
  MeshBracket(const PanelMesh& mesh, const Matrix& basis, Moments moments, double error);

  Estimate distance(const Gaussian& gaussian) const;

 private:
  Matrix basis_;
  Moments moments_;
  double error_;
  Vector marginal_;  ///< the covariance of each coordinate with its normal score
  Matrix knothe_;    ///< that of u with its conditional scores
};

/// What two estimates of one number say together. Where they disagree the first is trusted.
Estimate overlap(const Estimate& first, const Estimate& second);

}  // namespace gaussgap::continuum
