#pragma once

#include <vector>

#include "numerics/algebra/linear_algebra.hpp"

namespace gaussgap {

/// Anderson's acceleration of a fixed-point iteration: the next iterate is the combination of all
/// the images so far whose residuals cancel best. On a linear problem it is GMRES.
class AndersonMixer {
 public:
  void reset() { count_ = -1; }

  /// Replaces the latest `image` by the next iterate. `residual` is image - iterate, weighted.
  void mix(VectorOut image, const Eigen::Ref<const Vector>& residual) {
    if (count_ < 0) {
      count_ = 0;
    } else {
      remember_difference(image, residual);
    }
    last_image_ = image;
    last_residual_ = residual;
    for (Index j = 0; j < count_; ++j) image -= residuals_[j].dot(residual) * images_[j];
  }

 private:
  void remember_difference(const VectorOut& image, const Eigen::Ref<const Vector>& residual) {
    if (static_cast<Index>(images_.size()) == count_) {
      images_.emplace_back();
      residuals_.emplace_back();
    }
    Vector& image_change = images_[count_] = image - last_image_;
    Vector& residual_change = residuals_[count_] = residual - last_residual_;
    const double length = residual_change.norm();
    for (Index j = 0; j < count_; ++j) {
      const double overlap = residuals_[j].dot(residual_change);
      residual_change -= overlap * residuals_[j];
      image_change -= overlap * images_[j];
    }
    const double new_length = residual_change.norm();
    if (!(new_length > 1e-6 * length)) return;
    residual_change /= new_length;
    image_change /= new_length;
    ++count_;
  }

  Index count_ = -1;
  std::vector<Vector> images_, residuals_;  ///< differences, the latter orthonormal
  Vector last_image_, last_residual_;
};

}  // namespace gaussgap
