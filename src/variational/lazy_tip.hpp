#pragma once

#include <functional>
#include <optional>

#include "target/potential.hpp"

namespace gaussgap {

/// The lowest point of a potential, where a norm has its tip, sought on first use. Nelder and
/// Mead's search finds it where Newton's method cannot. It is only a hint to quadrature, so after a
/// fixed effort the best point so far will do.
class LazyTip {
 public:
  using Function = std::function<double(const Vector&)>;

  /// Every call must give the same function.
  const Vector& find(const Function& function, Index dimension) const;

 private:
  mutable std::optional<Vector> point_;
};

double value_at(const Potential& potential, const Vector& point);

}  // namespace gaussgap
