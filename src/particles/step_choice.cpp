#include "particles/step_choice.hpp"

#include <algorithm>
#include <cmath>

#include "particles/mala.hpp"
#include "particles/noise.hpp"
#include "particles/stability.hpp"
#include "target/time_features.hpp"
#include "variational/stride_check.hpp"

namespace gaussgap {
namespace {

/// Step times rate. A first-order step then errs by 8 % of what three relaxation times leave.
constexpr double resolved = 0.052;
/// The same for the root mean square rate of Euler-Maruyama's paths, which a narrow well raises.
constexpr double resolved_in_wells = 0.15;
/// Step times rate for an explicit step, a quarter of the way to instability.
constexpr double safely_stable = 0.5;
/// A mode is spent when so many of its relaxation times pass before it is first seen. As many
/// steps an interval then serve it.
constexpr double spent = 6;
/// So many steps an interval resolve every mode that is not spent.
constexpr double most_steps_an_interval = 60;
/// Rejections slow a chain's clock by their share.
constexpr double most_rejected = 0.04;
/// A stretch of TimeFeatures is four radians of a wave, by which Euler's steps lag half a step.
constexpr double stretch_coarseness = 4;
constexpr double steps_a_stretch = 40;
/// In standard deviations: how far the pulses that are left unresolved may move the paths in all.
constexpr double negligible_impulse = 0.01;

/// The pilot takes at least the first number of steps. Past half of the second, its clock runs
/// ahead of its paths so as to end by then, unless pulses hold it back; the third ends it anyway.
constexpr double fewest_pilot_steps = 50;
constexpr Index usual_pilot_steps = 600;
constexpr Index most_pilot_steps = 20'000;

/// The norm of each row, or 0 where the target was undefined.
Eigen::ArrayXd finite_norms(const Matrix& rows) {
  const Eigen::ArrayXd norms = rows.rowwise().norm();
  return norms.isFinite().select(norms, 0);
}

double root_mean_square(const Eigen::ArrayXd& values) { return std::sqrt(values.square().mean()); }

/// Whether a formula could show a narrow well or barrier, at a cost that suits the pilot.
bool may_hide_traps(const Dynamics& dynamics) {
  constexpr Index most_dimensions = 50;
  if (dynamics.regularity().degree || dynamics.dimension() > most_dimensions) return false;
  const Potential* potential = dynamics.potential();
  return (potential != nullptr ? potential->formula() : dynamics.drift_formula()) != nullptr;
}

/// A few paths, moved by Euler's steps about ten times longer than those being chosen.
class Pilot {
 public:
  Pilot(const Dynamics& dynamics, const Gaussian& start, const StepRequest& request)
      : dynamics_(dynamics),
        start_(start),
        request_(request),
        noise_(dynamics, 0),
        features_(dynamics, stretch_coarseness),
        step_(request.longest),
        stride_(request.end / fewest_pilot_steps),
        points_(follows_a_point()
                    ? Matrix(start.mean().transpose())
                    : Cloud(start, particle_alignment, 0, Communicator::self()).positions()),
        directions_(random_directions()),
        drifts_(drifts_at(points_, 0)),
        reach_(reach()) {
    const Vector box = 4 * start.covariance().diagonal().cwiseSqrt();
    if (may_hide_traps(dynamics)) stride_check_.emplace(dynamics, Communicator::self());
    features_.watch(start.mean() - box, start.mean() + box, request.end);
  }

  double run() {
    if (is(Scheme::euler_maruyama) || is(Scheme::metropolis)) allow_for_tails();
    if (is(Scheme::explicit_law) || is(Scheme::implicit_law)) allow_for_spreading();
    for (; time_ < request_.end && step_ >= request_.shortest && steps_ < most_pilot_steps;
         ++steps_) {
      if (time_ >= stretch_end_) enter_stretch();
      measure_rates();
      pass(has_seen_all() ? request_.end : move());
    }
    return step_;
  }

 private:
  bool is(Scheme scheme) const { return request_.scheme == scheme; }
  bool follows_a_point() const { return is(Scheme::explicit_point) || is(Scheme::implicit_point); }
  bool is_implicit() const { return is(Scheme::implicit_law) || is(Scheme::implicit_point); }
  void limit_step(double step) { step_ = std::min(step_, step); }

  /// Whether the rates will stay as they are: the drift is affine, or the paths have settled and no
  /// narrow well may lie in wait.
  bool has_seen_all() const {
    if (dynamics_.depends_on_time()) return false;
    if (dynamics_.regularity().is_affine() && !is(Scheme::metropolis)) return true;
    return !stride_check_ && static_cast<double>(steps_) >= fewest_pilot_steps &&
           relaxations_ > spent;
  }

  Matrix drifts_at(const Matrix& points, double time) const {
    Matrix drifts(points.rows(), points.cols());
    dynamics_.drift(points, time, drifts);
    return drifts;
  }

  Matrix diffusions_at(double time) const {
    Matrix diagonals(points_.rows(), points_.cols());
    dynamics_.diffusion(points_, time, diagonals);
    return diagonals;
  }

  Matrix random_directions() const {
    Matrix normals(points_.rows(), points_.cols());
    RandomStream(1, RandomStream::Use::start).normals(steps_, 0, normals);
    return normals.rowwise().normalized();
  }

  /// The length over which to take differences of the drift. A step feels nothing finer than its
  /// own noise. Without noise it bounces about a kink, which matters only beside the path's length.
  double reach() const {
    const double noise = follows_a_point() ? 0 : diffusions_at(time_).colwise().mean().minCoeff();
    const Vector centre = points_.colwise().mean();
    const double rounding = 1e-9 * centre.norm();
    if (noise > 0) return std::sqrt(2 * step_ * noise) + rounding;
    const Vector& variances = start_.principal().values;
    if (!dynamics_.regularity().kinks) return 1e-7 * std::sqrt(variances.maxCoeff()) + rounding;
    return 0.1 * (std::sqrt(variances.maxCoeff()) + (centre - start_.mean()).norm());
  }

  /// Goes on with a power iteration at each point, from `directions`.
  Eigen::ArrayXd rates_at(const Matrix& points, const Matrix& drifts, Matrix& directions) const {
    constexpr int first_iterations = 8;
    // An oscillator stretches by turns in the units of a position and of a velocity.
    const int averaged = dynamics_.potential() != nullptr ? 1 : 2;
    Eigen::ArrayXd product = Eigen::ArrayXd::Ones(points.rows());
    for (int left = steps_ == 0 ? first_iterations : averaged; left > 0; --left) {
      const Matrix change = drifts_at(points + reach_ * directions, time_) - drifts;
      const Eigen::ArrayXd lengths = finite_norms(change);
      if ((lengths == 0).any()) directions = random_directions();
      for (Index i = 0; i < change.rows(); ++i) {
        if (lengths[i] > 0) directions.row(i) = change.row(i) / lengths[i];
      }
      if (left <= averaged) product *= lengths / reach_;
    }
    return averaged == 1 ? product : product.sqrt();
  }

  /// A whole sample starts farther out than the pilot does, and no step may throw it farther still.
  /// Where the drift grows fast, the pull towards the middle is at most a third of the local rate.
  void allow_for_tails() {
    constexpr double stable_in_tails = 4;
    const Eigen::RowVectorXd centre = start_.mean();
    // In standard deviations, about the farthest of ten thousand particles.
    const double radius = std::sqrt(static_cast<double>(centre.size())) + 3.2;
    const Matrix whitened = solve(start_.factor(), (points_.rowwise() - centre).transpose());
    const double widening = radius / whitened.colwise().norm().maxCoeff();
    for (const double side : {-widening, widening}) {
      const Matrix tails = (side * (points_.rowwise() - centre)).rowwise() + centre;
      Matrix directions = directions_;
      limit_step(stable_in_tails / rates_at(tails, drifts_at(tails, 0), directions).maxCoeff());
    }
  }

  /// Entropy spreads a narrow law at the rate 1 / (beta variance). From a point, twenty steps bring
  /// the variance within 5 %.
  void allow_for_spreading() {
    limit_step(
        std::max(dynamics_.beta() * start_.principal().values[0] / 4, request_.interval / 20));
  }

  /// Resolves the pulse or the wave in the next stretch of time, unless it hardly moves the paths.
  void enter_stretch() {
    const TimeFeatures::Stretch stretch = features_.stretch(time_, request_.end);
    const double before = time_ - stretch_length_ / 2;
    stretch_length_ = stretch.end - time_;
    stretch_end_ = stretch.end;
    time_ = stretch.first;
    if (stretch_length_ >= steps_a_stretch * step_) return;
    const Eigen::RowVectorXd variances =
        (points_.rowwise() - points_.colwise().mean()).cwiseAbs2().colwise().mean();
    const Matrix drifts = drifts_at(points_, before);
    const Matrix diffusions = diffusions_at(before);
    double speed = 0;
    for (const double share : {0.0, 0.3, 0.6, 1.0}) {
      const double time = std::lerp(stretch.first, stretch.last, share);
      const Matrix changes =
          (drifts_at(points_, time) - drifts).array().abs().rowwise() / variances.array().sqrt() +
          2 * ((diffusions_at(time) - diffusions).array().abs().rowwise() / variances.array());
      speed = std::max(speed, root_mean_square(finite_norms(changes)));
    }
    if (neglected_ + speed * stretch_length_ <= negligible_impulse) {
      neglected_ += speed * stretch_length_;
    } else {
      limit_step(stretch_length_ / steps_a_stretch);
    }
  }

  void measure_rates() {
    reach_ = reach();
    if (dynamics_.depends_on_time()) drifts_ = drifts_at(points_, time_);
    rates_ = rates_at(points_, drifts_, directions_);
    if (crossing_rates_.size() > 0) rates_ = rates_.max(crossing_rates_);

    const double mean = rates_.mean();
    const bool changed = std::abs(mean - surveyed_rate_) > 0.2 * surveyed_rate_;
    if (steps_ == 0 || changed || time_ >= surveyed_time_ + request_.end / 20) survey_modes();
    if (is_implicit()) return;
    limit_step(safely_stable / mean);
    if (is(Scheme::euler_maruyama)) limit_step(1 / rates_.maxCoeff());
  }

  /// Finds how many steps a unit of time needs, by the modes of the paths' mean Jacobian.
  void survey_modes() {
    surveyed_rate_ = rates_.mean();
    surveyed_time_ = time_;
    if (is(Scheme::metropolis)) limit_rejections();
    demand_ = slowest_rate_ = 0;
    const MeanJacobian jacobian = mean_jacobian(dynamics_, points_, time_, reach_);
    if (jacobian.projected.size() == 0) return;
    const Eigen::VectorXcd modes = eigenvalues(jacobian.projected);
    slowest_rate_ = -modes.real().maxCoeff();
    for (const std::complex<double> mode : modes) {
      // A mode that rings gathers its error over all the turns that it lasts.
      const double lifetime = std::min(request_.end / 1.5, 1 / std::abs(mode.real()));
      const bool is_spent = !is(Scheme::euler_maruyama) && jacobian.complete &&
                            -mode.real() * request_.interval > spent;
      demand_ = std::max(
          demand_, is_spent ? spent / request_.interval : std::norm(mode) * lifetime / resolved);
    }
  }

  void limit_rejections() {
    const Mala::Chains now(*dynamics_.potential(), points_);
    Matrix kicks;
    for (; step_ >= request_.shortest; step_ *= 0.8) {
      noise_.draw(steps_, 0, points_, time_, step_, kicks);
      const Mala::Chains proposed(*dynamics_.potential(), points_ + step_ * drifts_ + kicks);
      Vector logs(points_.rows());
      Mala::log_ratios(now, proposed, kicks, step_, logs);
      const Eigen::ArrayXd rejected = 1 - (dynamics_.beta() * logs.array()).exp().min(1);
      if (logs.array().isFinite().select(rejected, 0).mean() <= most_rejected) return;
    }
  }

  /// Paths that keep close together could all step over a well that would have held them.
  void keep_from_leaping() {
    // The check lets a quarter of a step cross about the whole of a well.
    constexpr double strides_checked = 16;
    const Vector centre = points_.colwise().mean();
    const Vector move = strides_checked * stride_ * drifts_.colwise().mean();
    if (!move.allFinite()) return;
    const Matrix offsets = points_.rowwise() - centre.transpose();
    Matrix covariance = offsets.transpose() * offsets / static_cast<double>(points_.rows());
    covariance.diagonal().array() += reach_ * reach_;
    const double share =
        stride_check_->trusted_share(time_, strides_checked * stride_, [&](double along) {
          return Moments{centre + along * move, covariance};
        });
    if (share == 1) return;
    stride_ *= share;
    // A convex potential has one well only.
    if (!dynamics_.constants().is_convex()) limit_step(stride_);
  }

  /// Moves the paths, and returns the time by which the clock goes on.
  double move() {
    constexpr int most_trials = 4;
    stride_ = std::min({2 * stride_, request_.end / fewest_pilot_steps, stretch_length_ / 4,
                        1 / rates_.maxCoeff(), 10 / demand_});
    if (stride_check_) keep_from_leaping();
    Matrix moves = Matrix::Zero(points_.rows(), points_.cols());
    Matrix drifts;
    Eigen::ArrayXd changes;
    for (int trial = 1;; ++trial, stride_ /= 4) {
      moves.setZero();
      if (!follows_a_point()) noise_.draw(steps_, 0, points_, time_, stride_, moves);
      moves += stride_ * drifts_;
      drifts = drifts_at(points_ + moves, time_);
      changes = finite_norms(drifts - drifts_);
      const double usual_move = root_mean_square(finite_norms(moves)) + reach_;
      if (trial == most_trials || stride_ * changes.maxCoeff() <= 2 * usual_move) break;
    }
    // A long move can cross a steep valley and find it at neither end.
    if (dynamics_.potential() != nullptr) {
      crossing_rates_ = changes / finite_norms(moves).max(reach_);
    }
    for (Index i = 0; i < points_.rows(); ++i) {
      if (first_lost_row(moves.row(i)) >= 0 || first_lost_row(drifts.row(i)) >= 0) continue;
      points_.row(i) += moves.row(i);
      drifts_.row(i) = drifts.row(i);
    }
    relaxations_ = slowest_rate_ > 0 ? relaxations_ + slowest_rate_ * stride_ : 0;
    if (2 * steps_ < usual_pilot_steps) return stride_;
    const auto left = static_cast<double>(std::max<Index>(usual_pilot_steps - steps_, 1));
    return std::max(stride_, std::min((request_.end - time_) / left, stretch_length_ / 4));
  }

  /// An error takes a relaxation time to gather, so a brief demand counts for less.
  void pass(double duration) {
    time_ = std::min(time_ + duration, stretch_end_);
    double demand = demand_;
    if (is(Scheme::euler_maruyama)) {
      demand = std::max(demand, root_mean_square(rates_) / resolved_in_wells);
    }
    const bool unseen = dynamics_.potential() != nullptr && time_ < request_.interval / 2;
    if (unseen || !is(Scheme::euler_maruyama)) {
      demand = std::min(demand, most_steps_an_interval / request_.interval);
    }
    const double rate = std::max(rates_.mean(), resolved * demand);
    lasting_demand_ = std::lerp(demand, lasting_demand_, std::exp(-rate * duration));
    limit_step(1 / lasting_demand_);
  }

  const Dynamics& dynamics_;
  const Gaussian& start_;
  StepRequest request_;
  Noise noise_;
  TimeFeatures features_;
  std::optional<StrideCheck> stride_check_;
  double step_;    ///< the answer so far
  double stride_;  ///< the pilot's own step
  Index steps_ = 0;
  double time_ = 0;
  Matrix points_;
  Matrix directions_;  ///< in which the drift changes fastest
  Matrix drifts_;
  double reach_;
  Eigen::ArrayXd rates_;
  Eigen::ArrayXd crossing_rates_;  ///< along the last moves
  double surveyed_rate_ = 0;
  double surveyed_time_ = 0;
  double slowest_rate_ = 0;
  double relaxations_ = 0;  ///< how many times the slowest mode has relaxed
  double demand_ = 0;       ///< in steps a unit of time
  double lasting_demand_ = 0;
  double stretch_end_ = 0;
  double stretch_length_ = 0;
  double neglected_ = 0;
};

}  // namespace

double accurate_step(const Dynamics& dynamics, const Gaussian& start, const StepRequest& request) {
  return Pilot(dynamics, start, request).run();
}

}  // namespace gaussgap
