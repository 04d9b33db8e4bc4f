#pragma once

#include <vector>

#include "target/transitions.hpp"

namespace gaussgap {

/// One function of a formula, seen in coordinates z in which its forms are centres + slopes z.
struct Feature {
  /// Of up to four dimensions, without allocation.
  using Point = Eigen::Matrix<double, Eigen::Dynamic, 1, 0, 4, 1>;
  struct Box {
    Point middle;
    Point half;
  };

  const Transitions* function;
  Vector centres;
  Matrix slopes;

  /// In the coordinates y of z = origin + basis y.
  Feature along(const Vector& origin, const Matrix& basis) const {
    return {function, centres + slopes * origin, slopes * basis};
  }
  /// Boxes that closely hold the parts of `region` in which the function turns.
  std::vector<Box> locate(const Box& region) const;
};

/// As IntegralOptions::add_edges.
void add_feature_edges(const std::vector<Feature>& features, const Vector& origin,
                       const Vector& direction, Index free_axes, std::vector<double>& edges);

/// Finds, by interval arithmetic, the wells, barriers and bumps of a formula that are so narrow
/// beside a Gaussian that they could lie between the nodes of quadrature.
class NarrowFeatures {
 public:
  /// The formulas are of `dimension` coordinates, at most four, and perhaps then of the time.
  NarrowFeatures(const std::vector<const Formula*>& formulas, Index dimension);

  /// Those of x = mean + factor z, for a standard normal z. They last as long as this object.
  std::vector<Feature> under(const Vector& mean, const Matrix& factor, double time = 0) const;
  /// Every function, narrow or not, in the coordinates x.
  std::vector<Feature> all() const;

 private:
  struct Function {
    Transitions alone;
    bool lone_bend;
  };
  static Feature feature_of(const Function& function, const Vector& mean, const Matrix& factor,
                            double time);

  std::vector<Function> functions_;
  bool moves_ = false;  ///< in time
  // A survey is of a rounded law, so that it serves for many and depends on no history.
  mutable Eigen::Matrix<double, 5, 5> surveyed_;
  mutable std::vector<const Function*> narrow_;
};

}  // namespace gaussgap
