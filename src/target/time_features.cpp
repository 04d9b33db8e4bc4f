#include "target/time_features.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "target/transitions.hpp"

namespace gaussgap {

/// The rounding of a time, with room for that of the formulas in which it stands.
static double time_sliver(double time) {
  return 64 * proof::epsilon * std::max(std::abs(time), 1e-30);
}

/// The phases over a fixed box of x, as time passes.
class PhaseHistory {
 public:
  PhaseHistory(const Transitions& transitions, const Vector& lower, const Vector& upper,
               double coarseness)
      : transitions_(transitions),
        coarseness_(coarseness),
        rates_(transitions.slopes().rightCols(1)),
        centres_(transitions.offsets() +
                 transitions.slopes().leftCols(lower.size()) * (lower + upper) / 2),
        radii_(transitions.slopes().leftCols(lower.size()).cwiseAbs() * (upper - lower) / 2) {}

  /// At a point x.
  TimeFeatures::Stretch stretch(double now, double until) {
    const double first = clear_of_switches(now, until);
    if (first >= until) return {until, until, until};
    const double reached = march(first, until);
    if (reached == until) return {until, first, until};
    const double last = std::max(first, reached - time_sliver(reached) / 4);
    return {until - last < 2 * time_sliver(until) ? until : last, first, last};
  }

  /// How long no phase moves anywhere in the box.
  double quiet_until(double now, double until) {
    enclose(now, now, held_);
    if (widest(held_) > coarseness_) return now;
    ignored_.assign(held_.size(), false);
    return march(now, until);
  }

 private:
  void enclose(double begin, double end, Transitions::Phases& phases) const {
    transitions_.enclose(centres_ + (begin + end) / 2 * rates_,
                         radii_ + (end - begin) / 2 * rates_.cwiseAbs(), phases);
  }

  /// The first time after `now` at which rounding leaves no doubt of any switch's side. One whose
  /// argument stays within rounding of 0 is ignored.
  double clear_of_switches(double now, double until) {
    constexpr double longest_share = 1e-5;
    const double sliver = time_sliver(now);
    double skip = sliver;
    for (;; skip *= 4) {
      enclose(now + skip - sliver / 4, now + skip + sliver / 4, held_);
      if (widest(held_) < Transitions::leap || skip > longest_share * (until - now)) break;
    }
    ignored_.resize(held_.size());
    for (std::size_t k = 0; k < held_.size(); ++k) ignored_[k] = held_[k].width() > coarseness_;
    return now + skip;
  }

  /// Goes on in pieces, since an enclosure over a long time is too wide, until a phase has moved
  /// too far. A switch is located to rounding, and any other end to a tenth of the way.
  double march(double begin, double until) {
    constexpr int most_enclosures = 2000;
    double reached = begin;
    double length = until - begin;
    for (int trial = 0; trial < most_enclosures && reached < until; ++trial) {
      const double end = length >= until - reached ? until : reached + length;
      enclose(reached, end, trial_);
      bool switched = false;
      bool turned = false;
      for (std::size_t k = 0; k < held_.size(); ++k) {
        trial_[k] = hull(trial_[k], held_[k]);
        if (ignored_[k] || trial_[k].width() <= coarseness_) continue;
        (transitions_.switches(k) ? switched : turned) = true;
      }
      if (!switched && !turned) {
        held_.swap(trial_);
        length = 2 * (end - reached);
        reached = end;
        continue;
      }
      length = (end - reached) / 4;
      if (length < time_sliver(reached) / 32) break;
      if (!switched && length < (reached - begin) / 40) break;
    }
    return reached;
  }

  const Transitions& transitions_;
  double coarseness_;
  Vector rates_, centres_, radii_;  ///< of the forms
  Transitions::Phases held_, trial_;
  std::vector<bool> ignored_;
};

static Transitions transitions_in_time(const Dynamics& dynamics, bool with_position) {
  if (!dynamics.depends_on_time()) return {{}, {}};
  return {{dynamics.drift_formula(), dynamics.diffusion_formula()},
          [&](const Transitions::Candidate& candidate) {
            return candidate.support.back() == dynamics.dimension() &&
                   (candidate.support.size() > 1) == with_position;
          }};
}

class TimeFeatures::Search {
 public:
  Search(const Dynamics& dynamics, double coarseness)
      : coarseness_(coarseness),
        fixed_(transitions_in_time(dynamics, false)),
        moving_(transitions_in_time(dynamics, true)) {
    const Vector anywhere = Vector::Zero(dynamics.dimension());
    if (!fixed_.empty()) fixed_history_.emplace(fixed_, anywhere, anywhere, coarseness);
  }

  void watch(const Vector& lower, const Vector& upper, double end) {
    if (moving_.empty()) return;
    box_history_.emplace(moving_, lower, upper, coarseness_);
    constexpr int probes = 32;
    std::vector<double> lengths;
    // The centre, and then multiples of irrational strides, which spread evenly over the box.
    const Vector strides = Vector::LinSpaced(lower.size(), 1, lower.size()).array().cos().abs();
    for (int probe = 0; probe < probes; ++probe) {
      const Eigen::ArrayXd turns = 0.5 + probe * (0.0777 + strides.array());
      const Vector point = lower.array() + (turns - turns.floor()) * (upper - lower).array();
      const double length = briefest_stretch(point, end);
      if (std::isfinite(length)) lengths.push_back(length);
    }
    // At some points two switches fall close together by chance.
    std::sort(lengths.begin(), lengths.end());
    briefest_ = lengths.empty() ? INFINITY : lengths[lengths.size() / 4] / 2;
  }

  bool empty() const { return !fixed_history_ && !std::isfinite(briefest_); }

  Stretch stretch(double now, double until) {
    if (until - now > briefest_) {
      const double soonest = now + std::max(briefest_, 4 * time_sliver(now));
      until = std::min(until, std::max(box_history_->quiet_until(now, until), soonest));
    }
    return fixed_history_ ? fixed_history_->stretch(now, until) : Stretch{until, now, until};
  }

 private:
  double briefest_stretch(const Vector& point, double end) const {
    constexpr int most_stretches = 500;
    PhaseHistory history(moving_, point, point, coarseness_);
    double briefest = INFINITY;
    // The first stretch and the last are cut short by the ends of the run.
    double now = history.stretch(0, end).end;
    for (int count = 0; count < most_stretches && now < end; ++count) {
      const double next = history.stretch(now, end).end;
      if (next < end) briefest = std::min(briefest, next - now);
      now = next;
    }
    return briefest;
  }

  double coarseness_;
  Transitions fixed_, moving_;
  std::optional<PhaseHistory> fixed_history_, box_history_;
  double briefest_ = INFINITY;
};

TimeFeatures::TimeFeatures(const Dynamics& dynamics, double coarseness)
    : search_(std::make_unique<Search>(dynamics, coarseness)) {}
TimeFeatures::TimeFeatures(TimeFeatures&&) noexcept = default;
TimeFeatures::~TimeFeatures() = default;

void TimeFeatures::watch(const Vector& lower, const Vector& upper, double end) {
  search_->watch(lower, upper, end);
}

bool TimeFeatures::empty() const { return search_->empty(); }

TimeFeatures::Stretch TimeFeatures::stretch(double now, double until) const {
  return search_->stretch(now, until);
}

}  // namespace gaussgap
