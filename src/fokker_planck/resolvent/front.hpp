#pragma once

#include <span>
#include <vector>

#include "base/index.hpp"

namespace gaussgap::fokker_planck {

/// The rates among some states of a Markov chain that also dies, as a dense matrix: entry (i, j)
/// is the rate from j to i, and a last row holds the rates of dying. The diagonal means nothing.
struct Front {
  std::vector<Index> states;
  std::vector<double> rates;

  explicit Front(std::vector<Index> members = {})
      : states(std::move(members)), rates(states.size() * (states.size() + 1)) {}

  Index size() const { return static_cast<Index>(states.size()); }
  double* column(Index from) { return rates.data() + from * (size() + 1); }
  const double* column(Index from) const { return rates.data() + from * (size() + 1); }
};

/// The LU factors of a front's first states. Each pivot is the sum of the rates out of its state,
/// as in the method of Grassmann, Taksar and Heyman. Nothing is ever subtracted, so the smallest
/// mass and the slowest rate keep all their digits.
class FrontFactors {
 public:
  FrontFactors() = default;
  /// Eliminates `count` states, and leaves in `front` the chain that the others see.
  FrontFactors(Front& front, Index count);

 private:
  friend void solve_forward(std::span<const FrontFactors> fronts, double* values, double* work);
  friend void solve_backward(std::span<const FrontFactors> fronts, double* values, double* work);

  std::vector<Index> states_;
  Index count_ = 0;
  /// The columns of L below the diagonal, end to end.
  std::vector<double> lower_;
  /// The rows of U from the last to the first, each led by its pivot's reciprocal.
  std::vector<double> upper_;
};

/// The two halves of a solve with fronts in the order of their elimination, in place. `work` is at
/// least as long as any front.
void solve_forward(std::span<const FrontFactors> fronts, double* values, double* work);
void solve_backward(std::span<const FrontFactors> fronts, double* values, double* work);

}  // namespace gaussgap::fokker_planck
