#include "numerics/solve/richardson.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

namespace gaussgap {
namespace {

/// The limits from the finest level alone, from the two finest, and so on.
class RichardsonTable {
 public:
  RichardsonTable(std::span<const Approximation> levels, const Vector& scales)
      : levels_(levels), scales_(scales) {
    for (const Approximation& level : levels) {
      squares_.push_back(level.ratio * level.ratio);
      const Vector& weights = weights_.emplace_back(richardson_weights(squares_));
      Vector limit = levels[0].values;
      double first_order = 0;
      for (Index l = 0; l < weights.size(); ++l) {
        limit += weights[l] * (levels[l].values - levels[0].values);
        first_order += weights[l] * levels[l].ratio;
      }
      limits_.push_back(limit);
      first_order_limits_.push_back(first_order);
    }
  }

  /// From the levels up to `last`, which is at least 2. Its error is judged by the last correction,
  /// and by how nearly the corrections fall as slowly as they do for a scheme of first order.
  Limit extrapolated(Index last, ErrorSeries series) const {
    constexpr double least_factor = 3;
    constexpr double first_order_safety = 2;
    constexpr double slowest_fall = 2;
    const double before = correction(last - 1);
    const double earlier = last > 2 ? correction(last - 2) : 1;
    // The last correction may pass through zero by chance, so it counts as falling not much
    // faster than the one before.
    const double latest = std::max(correction(last), before * std::min(before / earlier, 1.0) / 2);
    const double slow_fall = first_order_correction(last) / first_order_correction(last - 1);
    const double fall = std::clamp(latest / before / slow_fall,
                                   series == ErrorSeries::even ? 0.0 : 1.0, slowest_fall);
    const double slow_rest = first_order_limits_[last] / first_order_correction(last);
    return with_error(last, latest * (least_factor + first_order_safety * slow_rest * fall * fall));
  }

  /// The finest level. Each of the others estimates its error, and the worst is believed.
  Limit finest() const {
    // Enough for any order down to 1/2.
    constexpr double safety = 6;
    double worst = 0;
    for (std::size_t l = 1; l < levels_.size(); ++l) {
      worst = std::max(worst, size_of(levels_[l].values - levels_[0].values) / (squares_[l] - 1));
    }
    return with_error(0, safety * worst);
  }

  double size_of(const Vector& entries) const {
    return entries.cwiseQuotient(scales_).cwiseAbs().maxCoeff();
  }

 private:
  double correction(Index level) const {
    return std::max(size_of(limits_[level] - limits_[level - 1]), 1e-300);
  }
  double first_order_correction(Index level) const {
    return first_order_limits_[level - 1] - first_order_limits_[level];
  }

  Limit with_error(Index last, double share) const {
    Limit limit{limits_[last], share * scales_};
    for (Index l = 0; l <= last; ++l) {
      const Vector& hidden = levels_[l].hidden_errors;
      if (hidden.size() > 0) limit.errors += std::abs(weights_[last][l]) * hidden;
    }
    return limit;
  }

  std::span<const Approximation> levels_;
  const Vector& scales_;
  std::vector<double> squares_;
  std::vector<Vector> weights_;
  std::vector<Vector> limits_;
  std::vector<double> first_order_limits_;  ///< the same for values that equal the ratios
};

}  // namespace

Vector richardson_weights(std::span<const double> squares) {
  Vector weights = Vector::Ones(std::ssize(squares));
  for (Index i = 0; i < weights.size(); ++i) {
    for (Index j = 0; j < weights.size(); ++j) {
      if (j != i) weights[i] *= squares[j] / (squares[j] - squares[i]);
    }
  }
  return weights;
}

Limit richardson_limit(std::span<const Approximation> levels, const Vector& scales,
                       ErrorSeries series) {
  const RichardsonTable table(levels, scales);
  Limit best = table.finest();
  for (Index last = 2; last < std::ssize(levels) && series != ErrorSeries::erratic; ++last) {
    Limit limit = table.extrapolated(last, series);
    if (table.size_of(limit.errors) < table.size_of(best.errors)) best = std::move(limit);
  }
  return best;
}

}  // namespace gaussgap
