#pragma once

#include <span>
#include <vector>

#include "grid/grid.hpp"

namespace gaussgap {

/// Convolution with a Gaussian, on logarithms, from the cell centres y of one grid to those, x, of
/// another:
///
///     out(x) = log sum_y exp(in(y) - sum_k (x_k - y_k)^2 / (2 variance_k)).
///
/// Every output is accurate to about 1e-11 whatever the range of the inputs, and the work is
/// proportional to the cells times the width of the kernel. A periodic axis of `from` wraps round.
class LogBlur {
 public:
  LogBlur(const Grid& from, const Grid& to, std::span<const double> variances);

  /// `in` must be finite. Resizes `out`.
  void apply(std::span<const double> in, std::vector<double>& out);

  /// The convolution along one axis.
  struct Pass {
    Index cells = 0;              ///< of the input, without its periodic images
    std::vector<double> sources;  ///< positions, in standard deviations of the kernel
    std::vector<double> outputs;
    double output_step = 0;
    /// exp(k output_step times the sources' step) at index reach + k, for |k| <= reach.
    std::vector<double> tilts;
    Index reach = 0;
  };

 private:
  std::vector<Pass> passes_;
  std::vector<double> between_;
};

}  // namespace gaussgap
