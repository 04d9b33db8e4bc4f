#pragma once

#include <functional>
#include <optional>

#include "numerics/algebra/linear_algebra.hpp"

namespace gaussgap {

/// The lowest point of a function, where a norm has its tip, sought on first use. Nelder and
/// Mead's search finds it where Newton's method cannot. It is only a hint to quadrature, so after a
/// fixed effort the best point so far will do.
class CachedMinimiser {
 public:
  using Function = std::function<double(const Vector&)>;

  /// Every call must give the same function.
  const Vector& find(const Function& function, Index dimension) const;

 private:
  mutable std::optional<Vector> point_;
};

}  // namespace gaussgap
