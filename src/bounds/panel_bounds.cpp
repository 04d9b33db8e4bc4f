#include "bounds/panel_bounds.hpp"

#include <cmath>

namespace gaussgap {

class PanelBounds::Solver {
 public:
  Solver(const ForcingPanel& panel, const LambertFlow& flow, const Hypotheses& hypotheses)
      : panel_(panel), flow_(flow), hypotheses_(hypotheses), tolerance_(flow.options().tolerance) {}

  UpperCurve second_moment(double start) const {
    const auto rate = [this](double, double value) {
      return hypotheses_.second_moment_rate(value);
    };
    const double scale = start > 0 ? 0
                                   : 1e-3 * std::min(std::abs(rate(0, 0)) * panel_.length,
                                                     flow_.at(panel_.begin).covariance().trace());
    return UpperCurve::solve(rate, {0, panel_.length, start, tolerance_ / 10, scale});
  }

  UpperCurve gronwall(double start) const {
    const double alpha = *hypotheses_.alpha();
    return distance([&](double time, double u) { return forcing(time).plain() - alpha * u; }, 0,
                    start, tolerance_ / 10);
  }

  UpperCurve profile(double start) const {
    return distance([this](double time,
                           double u) { return forcing(time).plain() - hypotheses_.contraction(u); },
                    0, start, tolerance_ / 10);
  }

  /// The Stein bound, or the profile bound where only that applies.
  UpperCurve best(double begin, double start) const {
    return distance([this](double time, double u) { return best_rate(time, u); }, begin, start,
                    5 * tolerance_);
  }

  /// The best bound, begun afresh from the moment bound wherever that is smaller. `unrestarted` is
  /// best(0, start) if that is at hand.
  UpperCurve restarted(double start, const UpperCurve& second_moment,
                       const UpperCurve* unrestarted) const {
    std::array<double, looks + 1> ceilings;
    for (int j = 0; j <= looks; ++j) {
      ceilings[j] = panel_.rough_moment_bound(second_moment(look(j)), look(j));
    }
    UpperCurve curve;
    for (int j = 0; j < looks;) {
      if (start >= ceilings[j] * (1 - 1e-9)) {
        while (j < looks && !falls_below(ceilings, j)) ++j;
        if (j == looks) break;
        const Gaussian law = flow_.at(panel_.begin + look(j));
        start = hypotheses_.moment_bound(second_moment(look(j)), law.moments());
        unrestarted = nullptr;
      }
      const UpperCurve free = unrestarted != nullptr ? *unrestarted : best(look(j), start);
      ++j;
      while (j < looks && free(look(j)) <= ceilings[j]) ++j;
      curve.extend(free, look(j));
      start = INFINITY;
    }
    return curve;
  }

 private:
  /// How often in a panel the two bounds are compared.
  static constexpr int looks = 32;
  double look(int j) const { return panel_.length * j / looks; }

  /// Whether the best bound, started on the moment bound, would at once do better than it.
  bool falls_below(const std::array<double, looks + 1>& ceilings, int j) const {
    return ceilings[j] + look(1) * best_rate(look(j), ceilings[j]) < ceilings[j + 1];
  }

  double best_rate(double time, double u) const {
    const Forcing& now = forcing(time);
    return (hypotheses_.stein() ? now.stein(hypotheses_.beta(), u) : now.plain()) -
           hypotheses_.contraction(u);
  }

  UpperCurve distance(const UpperCurve::Rate& rate, double begin, double start,
                      double tolerance) const {
    if (start > 0) return UpperCurve::solve(rate, {begin, panel_.length, start, tolerance, 0});
    if (flow_.is_exact()) return UpperCurve::zero(begin, panel_.length);
    const double reach = std::min(forcing(panel_.length).plain() * panel_.length,
                                  std::sqrt(flow_.at(panel_.begin).covariance().trace()));
    return UpperCurve::solve(rate, {begin, panel_.length, 0, tolerance, 0.1 * reach});
  }

  /// The equations ask for the same few times again and again.
  const Forcing& forcing(double time) const {
    for (const auto& [known_time, known] : recent_) {
      if (known_time == time) return known;
    }
    if (recent_.size() == 18) recent_.resize(9);
    return recent_.emplace_back(time, panel_.forcing(time)).second;
  }

  const ForcingPanel& panel_;
  const LambertFlow& flow_;
  const Hypotheses& hypotheses_;
  double tolerance_;
  mutable std::vector<std::pair<double, Forcing>> recent_;
};

PanelBounds::PanelBounds(ForcingPanel panel, const BoundState& start, const LambertFlow& flow,
                         const Hypotheses& hypotheses)
    : panel_(std::move(panel)) {
  const Solver solver(panel_, flow, hypotheses);
  if (hypotheses.moment()) second_moment_ = solver.second_moment(start.second_moment);
  // Then the two flows are one, whatever is known of the constants.
  if (flow.is_exact() && start.restarted == 0) restarted_ = UpperCurve::zero(0, panel_.length);
  if (!hypotheses.profile()) return;
  if (!panel_.statistical) {
    if (hypotheses.gronwall()) gronwall_ = solver.gronwall(start.gronwall);
    profile_ = hypotheses.has_own_profile() ? solver.profile(start.profile) : gronwall_;
    if (hypotheses.stein()) stein_ = flow.is_exact() ? profile_ : solver.best(0, start.stein);
    const UpperCurve& best = hypotheses.stein() ? stein_ : profile_;
    const bool never_restarted =
        start.restarted == (hypotheses.stein() ? start.stein : start.profile);
    restarted_ = flow.is_exact() ? best
                                 : solver.restarted(start.restarted, second_moment_,
                                                    never_restarted ? &best : nullptr);
  }
  statistical_ = panel_.statistical || start.statistical != start.restarted
                     ? solver.restarted(start.statistical, second_moment_, nullptr)
                     : restarted_;
}

BoundState PanelBounds::at(double elapsed) const {
  return {gronwall_(elapsed),      profile_(elapsed),   stein_(elapsed),
          second_moment_(elapsed), restarted_(elapsed), statistical_(elapsed)};
}

}  // namespace gaussgap
