#include "variational/stride_check.hpp"

#include <algorithm>

namespace gaussgap {
namespace {

/// In standard deviations: how far a Gaussian's mass reaches, and how far it may move in a quarter
/// of a step. Some stage then lies within three of any place that the mean passes.
constexpr double body_reach = 3;
constexpr double quarter_stride = 6;
/// How far a phase may go beyond what the ends of a quarter have seen of it.
constexpr double unseen_phase = 4;

Transitions transitions_in_space(const Dynamics& dynamics) {
  const Potential* potential = dynamics.drift_potential();
  // A wave hides nothing: the control of the error sees it wherever it is sampled.
  return {{potential != nullptr ? potential->formula() : dynamics.drift_formula(),
           dynamics.diffusion_formula()},
          [&](const Transitions::Candidate& candidate) {
            return !candidate.periodic && candidate.support.front() < dynamics.dimension();
          }};
}

/// Whether nothing is known of the field but its values. A potential that finds its own
/// expectations is a regression's, which has no barriers.
bool is_opaque(const Dynamics& dynamics, const Communicator& ranks) {
  const Potential* potential = dynamics.drift_potential();
  if (dynamics.regularity().degree) return false;
  if (potential == nullptr) return dynamics.drift_formula() == nullptr;
  const Index size = dynamics.dimension();
  return potential->formula() == nullptr &&
         !potential->expectations({Vector::Zero(size), 1e-12 * Matrix::Identity(size, size)},
                                  {1e-3, false}, ranks);
}

}  // namespace

class StrideCheck::Step {
 public:
  Step(const StrideCheck& check, double time, double size,
       const std::function<Moments(double)>& path)
      : check_(check), time_(time), size_(size), path_(path) {}

  bool trusted(double share) const {
    if (all_seen(0, share)) return true;
    for (int quarter = 0; quarter < 4; ++quarter) {
      if (!all_seen(share * quarter / 4, share * (quarter + 1) / 4)) return false;
    }
    return true;
  }

 private:
  /// The means and standard deviations of the forms.
  struct Spread {
    Vector centres;
    Vector deviations;
  };

  Spread spread_at(double share) const {
    const Moments moments = path_(share);
    const Matrix& all_slopes = check_.transitions_.slopes();
    const auto slopes = all_slopes.leftCols(moments.mean.size());
    Spread spread{check_.transitions_.offsets() + slopes * moments.mean,
                  (slopes * moments.covariance).cwiseProduct(slopes).rowwise().sum()};
    spread.deviations = spread.deviations.cwiseMax(0.0).cwiseSqrt();
    if (all_slopes.cols() > slopes.cols()) {
      spread.centres += (time_ + share * size_) * all_slopes.rightCols(1);
    }
    return spread;
  }

  bool is_short(double begin, double end) const {
    const Moments from = path_(begin);
    const Vector move = path_(end).mean - from.mean;
    return !(move.dot(solve(from.covariance, move).col(0)) > quarter_stride * quarter_stride);
  }

  bool all_seen(double begin, double end) const {
    if (check_.blind_) return is_short(begin, end);
    const Spread first = spread_at(begin);
    const Spread middle = spread_at((begin + end) / 2);
    const Spread last = spread_at(end);
    const Vector lowest = first.centres.cwiseMin(middle.centres).cwiseMin(last.centres);
    const Vector highest = first.centres.cwiseMax(middle.centres).cwiseMax(last.centres);
    const Vector bulge = (first.centres + last.centres - 2 * middle.centres).cwiseAbs() / 8;
    Transitions::Phases swept, seen;
    check_.transitions_.enclose(
        (lowest + highest) / 2,
        (highest - lowest) / 2 + bulge + body_reach * first.deviations.cwiseMax(last.deviations),
        swept);
    for (const Spread* spread : {&first, &last}) {
      check_.transitions_.enclose(spread->centres,
                                  (body_reach + quarter_stride) * spread->deviations, seen);
      for (std::size_t k = 0; k < seen.size(); ++k) {
        if (std::max(swept[k].hi - seen[k].hi, seen[k].lo - swept[k].lo) > unseen_phase) {
          return false;
        }
      }
    }
    return true;
  }

  const StrideCheck& check_;
  double time_;
  double size_;
  const std::function<Moments(double)>& path_;
};

StrideCheck::StrideCheck(const Dynamics& dynamics, const Communicator& ranks)
    : transitions_(transitions_in_space(dynamics)), blind_(is_opaque(dynamics, ranks)) {}

double StrideCheck::trusted_share(double time, double size,
                                  const std::function<Moments(double)>& path) const {
  if (!blind_ && transitions_.empty()) return 1;
  const Step step(*this, time, size, path);
  if (step.trusted(1)) return 1;
  double low = 0.5;
  while (low > proof::epsilon && !step.trusted(low)) low /= 2;
  double high = 2 * low;
  for (int halving = 0; halving < 8; ++halving) {
    const double middle = (low + high) / 2;
    (step.trusted(middle) ? low : high) = middle;
  }
  // The step that is taken again differs a little from this one.
  return 0.99 * low;
}

}  // namespace gaussgap
