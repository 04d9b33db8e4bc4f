#include "formula/proof/refute.hpp"

#include <array>
#include <map>
#include <random>

namespace gaussgap::proof {
namespace {

/// A claim stands if it would with |x - y|^2 changed by this fraction.
constexpr double claim_slack = 1e-9;

/// Keeps the worst pair of each length and remoteness, and breeds new pairs from those.
class Search {
 public:
  Search(const Suspect& suspect, const Claim& claim)
      : suspect_(suspect),
        claim_(claim),
        dimension_(suspect.dimension),
        bound_(claim.bound.expressions().graph, claim.bound.expressions().roots),
        landmarks_(suspect.landmarks) {
    landmarks_.push_back({Vector::Zero(dimension_ + (suspect.horizon ? 1 : 0))});
    if (claim.center) {
      landmarks_.push_back(landmarks_.back());
      landmarks_.back().point.head(dimension_) = *claim.center;
    }
  }

  std::optional<Counterexample> run() {
    constexpr int rounds = 40;
    const Index batch = std::max<Index>(suspect_.pairs / rounds, 8);
    for (int round = 0; round < rounds && !found_; ++round) {
      const bool exploring = round < rounds / 2 || worst_.empty();
      std::vector<Pair> pairs;
      const std::vector<const Pair*> parents = exploring ? std::vector<const Pair*>() : ranked();
      for (Index k = 0; k < batch; ++k) {
        // The cube favours the worst pairs.
        const auto rank = std::pow(uniform(0, 1), 3) * static_cast<double>(parents.size());
        pairs.push_back(exploring ? fresh() : varied(*parents[static_cast<std::size_t>(rank)]));
      }
      if (!claim_.center) {
        turn_to_weakest(pairs, std::min(batch / 4, (suspect_.jacobians + round) / rounds));
      }
      judge(pairs);
    }
    if (!found_ && suspect_.doubts) {
      worst_.clear();
      try_places(suspect_.doubts(claim_));
    }
    return found_;
  }

 private:
  /// The points middle + half and middle - half. A claim with a centre uses only the first.
  struct Pair {
    Vector middle;
    Vector half;
    double time = 0;
    double margin = infinity;  ///< by which the claim holds, over |x - y|^2
  };
  struct Niche {
    Pair pair;
    int false_alarms = 0;
  };

  /// A short pair along the weakest direction, one across the place's box, and one that only ends
  /// there.
  void try_places(const std::vector<Landmark>& places) {
    if (places.empty()) return;
    for (const int kind : {0, 1, 2}) {
      std::vector<Pair> pairs;
      for (const Landmark& place : places) {
        Pair pair{place.point.head(dimension_), place.direction.head(dimension_),
                  suspect_.horizon ? place.point(dimension_) : 0};
        if (kind == 0) pair.half *= std::min(0.01, 0.01 / pair.half.norm());
        if (kind == 2) {
          pair.half = decades(-2, 1) * direction();
          pair.middle -= pair.half;
        }
        pairs.push_back(std::move(pair));
      }
      if (kind == 0 && !claim_.center && suspect_.jacobian)
        turn_to_weakest(pairs, std::ssize(pairs));
      judge(pairs);
    }
  }

  double uniform(double low, double high) {
    return low + (high - low) * static_cast<double>(engine_()) / 0x1p32;
  }
  double decades(double low, double high) { return std::pow(10.0, uniform(low, high)); }
  bool one_in(unsigned count) { return engine_() % count == 0; }

  /// Along an axis, a diagonal, or anywhere.
  Vector direction() {
    Vector direction = Vector::Zero(dimension_);
    const auto kind = engine_() % 4;
    for (Index k = 0; k < (kind < 2 ? static_cast<Index>(kind) + 1 : dimension_); ++k) {
      const Index axis = kind < 2 ? static_cast<Index>(engine_() % dimension_) : k;
      direction(axis) = kind < 3 ? (one_in(2) ? 1 : -1) : uniform(-1, 1) + 1e-9;
    }
    return direction.normalized();
  }

  double some_time() {
    const double horizon = suspect_.horizon.value_or(0);
    if (horizon == 0 || one_in(10)) return 0;
    if (horizon == infinity) return decades(-3, 4);
    return one_in(10) ? horizon : horizon * (one_in(2) ? uniform(0, 1) : decades(-5, 0));
  }

  Pair fresh() {
    const Landmark& landmark =
        one_in(4) ? landmarks_.back() : landmarks_[next_landmark_++ % landmarks_.size()];
    Pair pair{landmark.point.head(dimension_), {}, some_time()};
    if (suspect_.horizon && one_in(2)) {
      pair.time = std::clamp(landmark.point(dimension_), 0.0, *suspect_.horizon);
    }
    Vector step;
    if (landmark.direction.size() > 0 && !one_in(3)) {
      step = (one_in(2) ? 1 : -1) * decades(-2, 1) * landmark.direction.head(dimension_);
    } else {
      step = (one_in(2)   ? decades(-2, 2)
              : one_in(4) ? decades(8, 30)
                          : decades(-8, 8)) *
             direction();
    }
    const auto kind = engine_() % 4;
    if (kind > 0) pair.middle += step;
    pair.half = kind < 2 ? step : step.norm() * direction();
    if (kind > 0) pair.half *= decades(-3, 0.5);
    return pair;
  }

  Pair varied(Pair pair) {
    const double length = pair.half.norm();
    const double size = decades(-2.5, 0.5);
    switch (engine_() % 6) {
      case 0:
        pair.middle += size * pair.middle.norm() * decades(-2, 0) * direction();
        break;
      case 1:
        pair.middle += size * length * decades(0, 2) * direction();
        break;
      case 2:
        pair.half += size * length * direction();
        break;
      case 3:
        // One half of a segment always has a mean curvature as low as the whole.
        pair.half /= one_in(2) ? 2 : -2;
        pair.middle += pair.half;
        break;
      case 4:
        pair.middle += size * uniform(-1, 1) * pair.half;
        break;
      default:
        pair.half *= std::exp(size * uniform(-1, 1));
        pair.time =
            std::min(pair.time * std::exp(size * uniform(-1, 1)), suspect_.horizon.value_or(0));
    }
    return pair;
  }

  std::vector<const Pair*> ranked() const {
    std::vector<const Pair*> pairs;
    pairs.reserve(worst_.size());
    for (const auto& entry : worst_) pairs.push_back(&entry.second.pair);
    std::stable_sort(pairs.begin(), pairs.end(),
                     [](const Pair* a, const Pair* b) { return a->margin < b->margin; });
    return pairs;
  }

  /// The points middle + side half of the first `count` pairs.
  Matrix ends(const std::vector<Pair>& pairs, Index count, double side) const {
    Matrix points(count, landmarks_.back().point.size());
    for (Index k = 0; k < count; ++k) {
      points.row(k).head(dimension_) = pairs[k].middle + side * pairs[k].half;
      if (suspect_.horizon) points(k, dimension_) = pairs[k].time;
    }
    return points;
  }

  /// Lays the first pairs along the direction of least curvature, which chance would not find in
  /// many dimensions.
  void turn_to_weakest(std::vector<Pair>& pairs, Index count) const {
    if (count == 0 || dimension_ == 1) return;
    Matrix jacobians(count, dimension_ * dimension_);
    suspect_.jacobian(ends(pairs, count, 0), jacobians);
    for (Index k = 0; k < count; ++k) {
      Matrix jacobian = claim_.sign * jacobians.row(k);
      jacobian.resize(dimension_, dimension_);
      if (!(jacobian.array().abs() < 1e150).all()) continue;
      pairs[k].half =
          pairs[k].half.norm() * symmetric_eigen(symmetric_part(jacobian)).vectors.col(0);
    }
  }

  void judge(std::vector<Pair>& pairs) {
    const Index count = std::ssize(pairs);
    const Matrix x = ends(pairs, count, 1);
    Matrix y = ends(pairs, count, -1);
    Matrix at_x(count, dimension_);
    Matrix at_y = Matrix::Zero(count, dimension_);
    suspect_.field(x, at_x);
    if (claim_.center) {
      y.leftCols(dimension_).rowwise() = claim_.center->transpose();
    } else {
      suspect_.field(y, at_y);
    }
    const Matrix steps = (x - y).leftCols(dimension_);
    const Matrix squares = steps.rowwise().squaredNorm();
    const Vector bounds = claim_.bound(squares);
    for (Index k = 0; k < count; ++k) {
      const double product = (at_x.row(k) - at_y.row(k)).dot(steps.row(k));
      const double noise =
          1e-13 * (at_x.row(k).cwiseAbs() + at_y.row(k).cwiseAbs()).dot(steps.row(k).cwiseAbs()) +
          claim_slack * std::min(std::abs(bounds(k)), std::abs(product));
      Pair& pair = pairs[k];
      pair.margin = (claim_.sign * product - bounds(k) + noise) / squares(k);
      if (!std::isfinite(product) || !(pair.margin < infinity) || squares(k) == 0) continue;
      Niche& niche = worst_[{decade_of(pair.half), decade_of(pair.middle)}];
      if (pair.margin >= 0) {
        if (pair.margin < niche.pair.margin) niche.pair = pair;
      } else if (niche.false_alarms < 8) {
        if (!confirm(x.row(k).transpose(), y.row(k).transpose(), product)) ++niche.false_alarms;
      }
      if (niche.pair.middle.size() == 0) niche.pair = {pair.middle, pair.half, pair.time};
    }
  }

  static int decade_of(const Vector& vector) {
    return static_cast<int>(std::floor(std::clamp(std::log10(vector.norm()), -6.0, 10.0)));
  }

  /// Repeats the test in interval arithmetic, and keeps the counterexample of the most ordinary
  /// size.
  bool confirm(const Vector& x, const Vector& y, double rough_product) {
    const std::vector<Interval> at_x = suspect_.enclose(x);
    const std::vector<Interval> at_y =
        claim_.center ? std::vector<Interval>(dimension_, {0, 0}) : suspect_.enclose(y);
    Interval product{0, 0};
    for (Index i = 0; i < dimension_; ++i) {
      // A centre is known only to its rounding, which matters for a point next to it.
      const Interval step = Interval::point(x(i)) - Interval::around(y(i), 4 * epsilon);
      product = product + (at_x[i] - at_y[i]) * step;
    }
    const double square = (x - y).squaredNorm();
    if (!((claim_.sign * product).hi < bound_(Interval::around(square, claim_slack)).lo))
      return false;
    const double oddness = std::abs(std::log(square)) + std::log1p(x.squaredNorm());
    if (!found_ || oddness < found_oddness_) {
      found_ = {x.head(dimension_), y.head(dimension_), suspect_.horizon ? x(dimension_) : 0,
                rough_product, square};
      found_oddness_ = oddness;
    }
    return true;
  }

  const Suspect& suspect_;
  const Claim& claim_;
  Index dimension_;
  Enclosure bound_;
  std::vector<Landmark> landmarks_;
  std::size_t next_landmark_ = 0;
  std::mt19937 engine_;
  std::map<std::array<int, 2>, Niche> worst_;
  std::optional<Counterexample> found_;
  double found_oddness_ = infinity;
};

}  // namespace

std::optional<Counterexample> refute(const Suspect& suspect, const Claim& claim) {
  return Search(suspect, claim).run();
}

}  // namespace gaussgap::proof
