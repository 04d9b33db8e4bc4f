#include "bracket/corrected_path.hpp"

#include "bracket/defect_enclosure.hpp"
#include "bracket/map_choice.hpp"
#include "bracket/map_comparison.hpp"

namespace gaussgap::bracket {
namespace {

/// An estimated squared defect is taken this many times, for what lies between the nodes.
constexpr double estimate_margin = 2;

class CorrectedPath final : public NearPath {
 public:
  CorrectedPath(Subproblem problem, bool enclose, Communicator ranks)
      : problem_(std::move(problem)),
        bounds_(problem_),
        enclose_(enclose),
        ranks_(std::move(ranks)) {}

  Interval distance(double time, const Gaussian& law) override {
    if (!bounds_.possible()) return {0, INFINITY};
    if (path_.bases.empty()) {
      path_ = choose_path(problem_, bounds_, ranks_);
      if (!path_.steps.empty())
        error_ = bounds_.at_start(path_.steps[0].frame[0], path_.first_slope);
    }
    for (; step_ < std::ssize(path_.steps); ++step_) {
      const TimeSpan& span = path_.steps[step_].span;
      const StepDefect defect = defect_of_step();
      if (!std::isfinite(defect.integral)) break;
      if (time <= span.end) {
        return bounds_.bracket(time, bounds_.after(error_, time - span.begin, defect),
                               compare_map(path_, step_, time, law, ranks_));
      }
      error_ = bounds_.after(error_, span.length(), defect);
    }
    lost_ = true;
    return {0, INFINITY};
  }

  std::string description() const override {
    if (!bounds_.possible()) {
      return "none, since the target has no `alpha` or `profile`, and the entropy bound needs "
             "noise in every direction and a Gaussian start";
    }
    const std::string form = path_.dimension() == 1            ? "an increasing map"
                             : path_.form == MapForm::gradient ? "the gradient of a convex function"
                                                               : "a triangular map";
    if (!lost_) {
      return fmt::format("{}, in {} steps{}", form, path_.steps.size(),
                         bounds_.from_above()
                             ? ""
                             : ", which gives only the lower end, since the target "
                               "has no `alpha`, `profile` or `moment_profile`");
    }
    if (step_ == std::ssize(path_.steps)) {
      return fmt::format("{}, whose fit stalled at t = {:.3g}", form, path_.end());
    }
    return fmt::format("{}, whose defect could not be bounded after t = {:.3g}", form,
                       path_.steps[step_].span.begin);
  }

  void persist(State& state) override {
    state.keep("path", path_);
    state.keep("step", step_);
    state.keep("defects", defects_);
    state.keep("distance", error_.distance);
    state.keep("entropy", error_.entropy);
    state.keep("lost", lost_);
  }

 private:
  /// Each rank bounds one of the next steps.
  StepDefect defect_of_step() {
    if (2 * step_ == std::ssize(defects_)) {
      std::vector<double> mine;
      ranks_.agree([&] {
        const Index step = step_ + ranks_.rank();
        if (step >= std::ssize(path_.steps)) return;
        const StepDefect defect =
            enclose_ ? enclose_defect(*problem_.dynamics, path_, step) : path_.steps[step].estimate;
        const double margin = enclose_ ? 1 : estimate_margin;
        mine = {margin * defect.integral, margin * defect.peak};
      });
      for (const double value : ranks_.concatenate(mine)) defects_.push_back(value);
    }
    return {defects_[2 * step_], defects_[2 * step_ + 1]};
  }

  Subproblem problem_;
  ErrorBounds bounds_;
  bool enclose_;
  Communicator ranks_;
  MapPath path_;  ///< fitted when first needed
  Index step_ = 0;
  std::vector<double> defects_;  ///< each step's integral and peak, as far as they are known
  PathError error_;              ///< at the beginning of the step
  bool lost_ = false;
};

}  // namespace

std::unique_ptr<NearPath> corrected_path(Subproblem problem, bool enclose, Communicator ranks) {
  return std::make_unique<CorrectedPath>(std::move(problem), enclose, std::move(ranks));
}

}  // namespace gaussgap::bracket
