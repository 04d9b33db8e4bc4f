#include "bracket/map_choice.hpp"

#include "bracket/packing.hpp"

namespace gaussgap::bracket {
namespace {

// By dimension. A line has breaks in place of a degree.
constexpr std::array<int, most_map_dimensions + 1> trial_degrees{0, 0, 7, 5};
constexpr std::array<int, most_map_dimensions + 1> highest_degrees{0, 0, 13, 7};
/// A small stretch resolves the middle of the law, and a large one its tails.
constexpr std::array<double, most_map_dimensions + 1> first_stretches{0, 0, 1.5, 2.5};
constexpr std::array other_stretches{0.8, 3.0};
constexpr double trial_tolerance = 3e-3;
/// The cut-off alone leaves about this much.
constexpr double least_tolerance = 3e-5;
constexpr int most_tightenings = 3;
/// Triangular maps are tried if a gradient leaves this many times the tolerance, and before it is
/// refined if its first trial leaves an excess this large.
constexpr double poor_fit = 5;
constexpr double hopeless_excess = 8;
/// A gradient gives the better lower bound, so it is kept unless its upper end is this much higher.
constexpr double gradient_preference = 0.05;

void keep_fitted(State& state, FittedPath& fitted) {
  state.keep("path", fitted.path);
  state.keep("excess", fitted.excess);
  state.keep("score", fitted.score);
  state.keep("saturated", fitted.saturated);
}

class PathChooser {
 public:
  PathChooser(const Subproblem& problem, const ErrorBounds& bounds, const Communicator& ranks)
      : problem_(problem),
        bounds_(bounds),
        ranks_(ranks),
        size_(static_cast<int>(problem.path_start.dimension())) {
    ranks.agree([&] { guide_.emplace(problem); });
  }

  MapPath run() {
    FittedPath best = best_of({first_choice()});
    const bool hopeless = size_ > 1 && !(best.excess < hopeless_excess);
    if (!hopeless) best = tightened(restretched(std::move(best)));
    if (size_ > 1 && !(best.excess < poor_fit * problem_.tolerance)) {
      FittedPath other = tightened(restretched(best_of(other_choices())));
      if (hopeless && !(other.excess < 1)) best = tightened(restretched(std::move(best)));
      other.score += gradient_preference;
      if (is_better(other, best)) best = std::move(other);
    }
    // A fit that is better than it need be leaves room for a quicker enclosure, and so does a step
    // that adds little to the whole.
    const double room = std::clamp(0.5 * problem_.tolerance / best.excess, 1.0, 10.0);
    double mean = 0;
    for (const MapStep& step : best.path.steps)
      mean += step.allowance / std::ssize(best.path.steps);
    for (MapStep& step : best.path.steps) {
      step.allowance = room * room * std::clamp(0.3 * mean, step.allowance, 25 * step.allowance);
    }
    return std::move(best.path);
  }

 private:
  static bool is_better(const FittedPath& first, const FittedPath& second) {
    return first.path.end() == second.path.end() ? first.score < second.score
                                                 : first.path.end() > second.path.end();
  }

  /// The principal axes at the end, the widest first.
  Matrix principal_axes() const {
    return symmetric_eigen(guide_->at(problem_.horizon).covariance).vectors.rowwise().reverse();
  }

  MapChoice trial(MapForm form, Matrix axes) const {
    return {form, std::move(axes), first_stretches[size_], trial_degrees[size_], trial_tolerance};
  }

  MapChoice first_choice() const {
    const Matrix identity = Matrix::Identity(size_, size_);
    if (size_ == 1) return trial(MapForm::triangular, identity);
    // Products of functions of one axis suit a flat law only if the axes are its own.
    const Vector variances = symmetric_eigenvalues(guide_->at(problem_.horizon).covariance);
    const bool flat = variances[size_ - 1] > 2 * variances[0];
    return trial(MapForm::gradient, flat ? principal_axes() : identity);
  }

  /// Triangular maps, led by each coordinate and by each principal axis in turn.
  std::vector<MapChoice> other_choices() const {
    std::vector<MapChoice> choices;
    for (const Matrix& axes : {Matrix(Matrix::Identity(size_, size_)), principal_axes()}) {
      for (int first = 0; first < size_; ++first) {
        Matrix turned(size_, size_);
        for (int k = 0; k < size_; ++k) turned.col(k) = axes.col((first + k) % size_);
        const bool known = std::ranges::any_of(choices, [&](const MapChoice& other) {
          return (other.axes.cwiseAbs() - turned.cwiseAbs()).norm() < 0.01;
        });
        if (!known) choices.push_back(trial(MapForm::triangular, turned));
      }
    }
    return choices;
  }

  FittedPath best_of(const std::vector<MapChoice>& choices) const {
    std::vector<FittedPath> fitted(choices.size());
    ranks_.agree([&] {
      for (Index k = ranks_.rank(); k < std::ssize(choices); k += ranks_.size()) {
        fitted[k] = fit_path(problem_, *guide_, bounds_, choices[k]);
      }
    });
    for (Index k = 0; k < std::ssize(choices); ++k) {
      const Persist persist = [&](State& state) { keep_fitted(state, fitted[k]); };
      unpack(packed_by(static_cast<int>(k % ranks_.size()), ranks_, persist), persist);
      fitted[k].choice = choices[k];
    }
    return std::move(*std::ranges::min_element(fitted, is_better));
  }

  FittedPath restretched(FittedPath first) const {
    const bool stalled = first.path.end() < problem_.horizon;
    // In three dimensions the trials would take too long.
    if (size_ != 2 || stalled || !first.saturated || first.excess < 2 * problem_.tolerance)
      return first;
    std::vector<MapChoice> choices(other_stretches.size(), first.choice);
    for (std::size_t k = 0; k < choices.size(); ++k) choices[k].stretch = other_stretches[k];
    FittedPath other = best_of(choices);
    return std::move(is_better(other, first) ? other : first);
  }

  FittedPath tightened(FittedPath best) const {
    const double goal = 0.6 * problem_.tolerance;
    for (int pass = 0; pass < most_tightenings && !(best.excess < goal); ++pass) {
      MapChoice choice = best.choice;
      const bool full = choice.highest_degree == highest_degrees[size_];
      const bool stalled = best.path.end() < problem_.horizon;
      // A finer gradient would fold over just the same.
      if (stalled && (pass > 0 || choice.form == MapForm::gradient)) break;
      if (full && (best.saturated || choice.tolerance == least_tolerance)) break;
      choice.highest_degree = highest_degrees[size_];
      choice.tolerance = std::max(
          choice.tolerance * std::clamp(0.6 * goal / best.excess, 0.07, 0.5), least_tolerance);
      FittedPath finer = best_of({choice});
      if (is_better(best, finer) && !(finer.excess < best.excess)) break;
      best = std::move(finer);
    }
    return best;
  }

  const Subproblem& problem_;
  const ErrorBounds& bounds_;
  const Communicator& ranks_;
  int size_;
  std::optional<GuideFlow> guide_;
};

}  // namespace

MapPath choose_path(const Subproblem& problem, const ErrorBounds& bounds,
                    const Communicator& ranks) {
  return PathChooser(problem, bounds, ranks).run();
}

}  // namespace gaussgap::bracket
