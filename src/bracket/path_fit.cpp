#include "bracket/path_fit.hpp"

#include "bracket/step_fit.hpp"
#include "gaussian/matrix_bounds.hpp"
#include "numerics/algebra/triangular_factor.hpp"

namespace gaussgap::bracket {
namespace {

constexpr int first_degree = 3;
constexpr Index most_line_intervals = 130;
/// Any narrower, and the rounding of a spline's derivatives would show.
constexpr double narrowest_interval = 1e-9;
/// A kink moves across the breaks, so narrow ones would only force short steps.
constexpr double narrowest_kinked_interval = 0.1;
/// By dimension: the attempts at steps after which the tolerance grows. Four times as many end the
/// path.
constexpr std::array<double, most_map_dimensions + 1> unhurried_attempts{0, 250, 80, 50};
/// A fit that has folded over this often more than it has succeeded has stalled.
constexpr int most_net_folds = 16;
/// The bracket is judged from this share of the run on. At first both flows are the same.
constexpr double judged_from = 1.0 / 32;

class PathFitter {
 public:
  PathFitter(const Subproblem& problem, const GuideFlow& guide, const ErrorBounds& bounds,
             const MapChoice& choice)
      : problem_(problem),
        guide_(guide),
        bounds_(bounds),
        choice_(choice),
        layout_(static_cast<int>(choice.axes.rows()), choice.form),
        frame_(frame_at(0)) {
    MapPath& path = result_.path;
    result_.choice = choice;
    path.form = choice.form;
    path.origin = problem.path_start.mean();
    const Matrix factor = solve(frame_, problem.path_start.factor());
    path.first_slope = choice.form == MapForm::gradient
                           ? symmetric_part(factor * nearest_orthogonal(factor).transpose())
                           : Matrix(lower_triangular(factor).triangularView<Eigen::Lower>());
    use(layout_.dimension == 1 ? MapSpace::on_line()
                               : MapSpace::of_degree(layout_, first_degree, choice.stretch));
    fields_ = fit_->space().linear_map(path.first_slope);
    joint_ = {0, 0 * fields_};
    error_ = bounds.at_start(frame_, path.first_slope);
  }

  FittedPath run() && {
    const double unhurried = unhurried_attempts[layout_.dimension];
    double length = first_length();
    double time = 0;
    for (int attempt = 0; time < problem_.horizon; ++attempt) {
      length = std::min(length, guide_.longest_step(time));
      if (attempt > 4 * unhurried || folds_ > most_net_folds || !(time + 1e-6 * length > time)) {
        return std::move(result_);
      }
      tolerance_ = choice_.tolerance * std::pow(30, std::max(attempt / unhurried - 1, 0.0));
      const double end = time + 1.1 * length < problem_.horizon ? time + length : problem_.horizon;
      length = (end - time) * try_step({time, end});
      time = result_.path.end();
    }
    result_.excess = excess_;
    result_.score = logarithms_ / judged_length_;
    return std::move(result_);
  }

 private:
  /// For a gradient, B' Sigma B is a multiple of I. The map is then the optimal one from the
  /// Gaussian flow's law.
  Matrix frame_at(double time) const {
    if (choice_.form == MapForm::triangular) return choice_.axes;
    const SymmetricEigen principal = symmetric_eigen(guide_.at(time).covariance);
    const Eigen::ArrayXd logarithms = principal.values.array().max(1e-300).log();
    return principal.with_values(((logarithms.mean() - logarithms) / 2).exp()) * choice_.axes;
  }

  double first_length() const {
    const Gaussian& start = problem_.path_start;
    const double rate =
        jacobian_at(*problem_.dynamics, start.mean()).norm() +
        problem_.dynamics->constant_diffusion()->cwiseProduct(start.precision()).sum();
    return std::fmin(0.05 / rate, problem_.horizon / 4);
  }

  void use(MapSpace space) {
    if (fit_) fields_ = space.adopt(fit_->space().basis(), fields_);
    result_.path.bases.push_back(space.basis());
    fit_ = std::make_unique<StepFit>(*problem_.dynamics, std::move(space));
  }

  /// Enlarges the space where the errors, one a node, are large. Returns false if it cannot.
  bool refine(const Vector& errors) {
    const MapSpace& space = fit_->space();
    if (layout_.dimension > 1) {
      if (space.degree() >= choice_.highest_degree) return false;
      use(space.raised(std::min(space.degree() + 2, choice_.highest_degree)));
      return true;
    }
    const std::vector<double>& breaks = space.basis().breaks;
    const Index count = std::ssize(breaks) - 1;
    const Vector sums = errors.reshaped(errors.size() / count, count).colwise().sum();
    const double narrowest =
        problem_.dynamics->regularity().kinks ? narrowest_kinked_interval : narrowest_interval;
    std::vector<Index> worst;
    for (Index k = 0; k < count; ++k) {
      if (sums[k] >= 0.2 * sums.maxCoeff() && breaks[k + 1] - breaks[k] > narrowest) {
        worst.push_back(k);
      }
    }
    if (worst.empty() || count >= most_line_intervals) return false;
    use(space.halved(worst));
    return true;
  }

  TrialStep first_guess(const TimeSpan& span) const {
    std::vector<Matrix> frames{frame_};
    for (int k = 1; k < time_terms; ++k) frames.push_back(frame_at(span.time_at(time_nodes()[k])));
    TrialStep step{span, result_.path.origin, terms_through(frames), {time_terms, 0 * fields_}};
    // Extrapolating would save little, and often nearly folds the tails over.
    step.terms[0] = step.terms[1] = fields_;
    return step;
  }

  /// Keeps the step if it is good. Returns the factor by which to change the length.
  double try_step(const TimeSpan& span) {
    TrialStep step = first_guess(span);
    double frame_error = 0;
    for (const double s : {-0.4, 0.4}) {
      const Matrix wanted = frame_at(span.time_at(s));
      frame_error =
          std::max(frame_error, solve(wanted, sum_of_terms(step.frame, s) - wanted).norm());
    }
    const double by_frame = 0.85 * std::pow(tolerance_ / frame_error, 0.2);
    if (frame_error > tolerance_) return std::max(by_frame, 0.2);

    const bool fitted = fit_->improve(step, tolerance_, reached_);
    const StepErrors errors = fit_->judge(step);
    if (!fitted || errors.fault) {
      if (++folds_ % 3 == 0 && errors.fault) {
        const Matrix offsets = fit_->fine_rule().nodes().rowwise() - errors.fault->transpose();
        refine((offsets.rowwise().squaredNorm().array() == 0).cast<double>());
      }
      return 0.4;
    }
    const double goal = tolerance_ * tolerance_ * errors.scale;
    const double of_space = errors.of_space.sum();
    const double room = std::max(0.5 * goal, 0.1 * of_space) / errors.of_time;
    const double factor = std::clamp(std::min(0.8 * std::pow(room, 0.14), by_frame), 0.2, 4.0);
    if (!(room >= 1)) return std::fmin(factor, 0.7);
    if (of_space > goal && refine(errors.of_space)) return 1;
    result_.saturated = result_.saturated || errors.defect > 4 * goal;
    accept(step, errors);
    const bool recently_folded = folds_ > 0;
    folds_ = std::max(folds_ - 1, 0);
    return recently_folded ? std::min(factor, 1.5) : factor;
  }

  void accept(const TrialStep& step, const StepErrors& errors) {
    const double length = step.span.length();
    const int basis = static_cast<int>(result_.path.bases.size()) - 1;
    const Index swirls = layout_.fields - layout_.map_fields;
    MapStep& kept = result_.path.steps.emplace_back();
    kept.span = step.span;
    kept.frame = step.frame;
    kept.estimate = {length * errors.defect, errors.peak};
    kept.allowance = length * std::max(errors.defect, 0.1 * tolerance_ * tolerance_ * errors.scale);
    // The map joins the step before exactly, in that step's own basis.
    kept.terms.push_back(joint_);
    for (int k = 1; k < time_terms; ++k) kept.terms.push_back({basis, step.terms[k]});
    joint_ = kept.terms[1];
    joint_.coefficients.rightCols(swirls).setZero();
    if (swirls > 0) {
      kept.terms.push_back({basis, step.terms[0]});
      kept.terms.back().coefficients.leftCols(layout_.map_fields).setZero();
    }
    fields_ = step.terms[1];
    // On a line the tails get breaks of their own, and need no higher floor.
    if (layout_.dimension > 1) reached_ = errors.defect / errors.scale;
    frame_ = step.frame[1];
    error_ = bounds_.after(error_, length, kept.estimate);
    if (step.span.end >= judged_from * problem_.horizon) judge_end(step);
  }

  void judge_end(const TrialStep& step) {
    const BallRule& rule = fit_->fine_rule();
    const Moments law = guide_.at(step.span.end);
    const Matrix channels = step.channels(rule, 1);
    const Matrix offsets =
        map_at_nodes(layout_, step.instant(1), channels).rowwise() - law.mean.transpose();
    const Matrix factor =
        aligned_factor(law.covariance,
                       offsets.transpose().lazyProduct(rule.weights().asDiagonal() * rule.nodes()));
    const Matrix gaps = offsets - rule.nodes().lazyProduct(factor.transpose());
    const double distance = std::sqrt(gaps.rowwise().squaredNorm().dot(rule.weights()));
    double steepest = 0;
    for (int k = 0; k < layout_.dimension; ++k) {
      steepest =
          std::max(steepest, frame_.col(k).norm() * channels.col(layout_.slope[k][k]).maxCoeff());
    }
    const MapComparison map{Interval::point(distance),
                            {law.mean, factor},
                            0,
                            steepest,
                            offsets.rowwise().norm().maxCoeff()};
    const Interval ends = bounds_.bracket(step.span.end, error_, map);
    // With no upper end, the fit is judged by the mirror image of the lower one.
    const double upper = bounds_.from_above() ? ends.hi : 2 * distance - ends.lo;
    // No fit can bring the bracket closer than the cut-off does.
    const double floor =
        10 * cutoff_distance(layout_.dimension) * factor.norm() / problem_.tolerance;
    excess_ = larger_bound(excess_, (upper - distance) / std::max(distance, floor));
    logarithms_ += step.span.length() * std::log(upper);
    judged_length_ += step.span.length();
  }

  const Subproblem& problem_;
  const GuideFlow& guide_;
  const ErrorBounds& bounds_;
  const MapChoice& choice_;
  MapLayout layout_;
  FittedPath result_;
  std::unique_ptr<StepFit> fit_;
  double tolerance_ = 0;
  int folds_ = 0;
  // At the end of the path so far.
  Matrix frame_;
  Matrix fields_;
  double reached_ = 0;  ///< the squared defect, over its scale
  Fields joint_;
  PathError error_;
  double excess_ = 0;
  double logarithms_ = 0;
  double judged_length_ = 0;
};

}  // namespace

Matrix aligned_factor(const Matrix& covariance, const Matrix& other) {
  const Matrix factor = semidefinite_factor(covariance);
  return factor.lazyProduct(nearest_orthogonal(factor.transpose().lazyProduct(other)));
}

FittedPath fit_path(const Subproblem& problem, const GuideFlow& guide, const ErrorBounds& bounds,
                    const MapChoice& choice) {
  return PathFitter(problem, guide, bounds, choice).run();
}

}  // namespace gaussgap::bracket
